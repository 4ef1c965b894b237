import { api } from './api/app.ts';
import { dashboard } from './dashboard/app.tsx';
import { consume } from './triggers/queue.ts';
import { type Env, Message, type World } from './runtime/env.ts';
import { followUp } from './triggers/follow-up.ts';
import { type Admitting, Invocation } from './runtime/invocation.ts';
import { describe, log } from './runtime/log.ts';
import { tick } from './triggers/cron.ts';

const app = api.route('/', dashboard);

/** Background work that fails is only logged. What it left undone is still due in the ledger, for the next tick. */
async function inBackground(run: Invocation, work: () => Promise<void> = async () => {}): Promise<void> {
  for (const step of [work, () => followUp(run)])
    await step().catch((error: unknown) => log('error', 'Background work failed', describe(error)));
}

export function createWorker(
  world: World,
  admitting: Admitting = new Map(),
): Required<Pick<ExportedHandler<Env>, 'fetch' | 'scheduled' | 'queue'>> {
  return {
    async fetch(request, env, context) {
      const run = new Invocation(env, world, admitting);
      const response = await app.fetch(request, { run });
      context.waitUntil(inBackground(run));
      return response;
    },

    async scheduled(_, env) {
      const run = new Invocation(env, world, admitting);
      await inBackground(run, () => tick(run));
    },

    async queue({ messages }, env) {
      for (const { body } of messages) {
        const run = new Invocation(env, world, admitting);
        await inBackground(run, async () => consume(run, Message.parse(body)));
      }
    },
  };
}
