import { type Message, notifierOf } from '../runtime/env.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { ADMISSION_QUERIES, admit } from '../scheduler/admit.ts';

const MESSAGES_PER_SEND = 100;

/** Acts on what the invocation's changes set in motion. If it never runs, the next tick or refresh makes up for it. */
export async function followUp(run: Invocation): Promise<void> {
  const { pending, env } = run;
  await signalRunners(run);
  for (const scope of pending.scopes) {
    if (!run.affords(ADMISSION_QUERIES, 0)) break;
    pending.scopes.delete(scope);
    await admit(run, scope);
  }

  const messages: Message[] = [
    ...[...pending.issues].map((id) => ({ kind: 'issue', id }) as const),
    ...[...pending.scopes].map((scope) => ({ kind: 'admit', scope }) as const),
    ...(pending.due ? [{ kind: 'due' } as const] : []),
  ];
  pending.issues.clear();
  pending.scopes.clear();
  pending.due = false;
  while (messages.length > 0)
    await env.QUEUE.sendBatch(messages.splice(0, MESSAGES_PER_SEND).map((body) => ({ body })));
  await signalRunners(run);
}

async function signalRunners({ pending, env }: Invocation): Promise<void> {
  const signals = [...pending.signals];
  pending.signals.clear();
  // Runners poll too, so a notifier that is down only slows them.
  await Promise.allSettled(signals.map(async (signal) => notifierOf(env).signal(signal)));
}
