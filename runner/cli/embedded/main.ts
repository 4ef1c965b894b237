// The process that runs miniflare, for supervisor.ts. Miniflare ends workerd when this process exits.
import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { flushCompileCache } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Miniflare } from 'miniflare';
import { messageOf } from '../../../src/protocol/text.ts';
import { Failure } from '../../system/failure.ts';
import { type Log, logTo } from './log.ts';
import { migrate } from './migrate.ts';
import { createMiniflare } from './miniflare.ts';
import type { Plan, ChildMessage } from './plan.ts';

const TICK_MS = 1000;

const report = (message: ChildMessage): void => void process.send?.(message);

// The supervisor may have gone while this process was loading.
if (!process.connected) process.exit();
process.once('disconnect', () => process.exit());
process.once('message', (plan: Plan) => void serve(plan));

// Miniflare does not tell workerd's pid, and starts another workerd after a crash.
subscribe('child_process', (message) => {
  const child = (message as { process: ChildProcess }).process;
  child.once('spawn', () => {
    if (child.pid !== undefined) report({ workerd: child.pid });
  });
});

async function serve(plan: Plan): Promise<void> {
  const log = logTo(plan.paths.log);
  let miniflare: Miniflare;
  try {
    miniflare = createMiniflare(plan, log);
    const { port } = await miniflare.ready;
    await migrate(await miniflare.getD1Database(plan.manifest.d1_databases[0].binding), plan.program.migrations);
    report({ ready: { port: Number(port) } });
  } catch (error) {
    const failed = error instanceof Failure ? error.message : `The embedded Worker cannot start: ${messageOf(error)}`;
    log('error', failed);
    process.send?.({ failed } satisfies ChildMessage, () => process.exit(1));
    return;
  }
  flushCompileCache();
  if (!plan.passive) await tickForever(miniflare, plan.manifest.triggers.crons[0], log);
}

/** Cron never fires by itself in miniflare. */
async function tickForever(miniflare: Miniflare, cron: string, log: Log): Promise<never> {
  for (;;) {
    const due = sleep(TICK_MS);
    try {
      // Asked for every time: a handle is void once workerd has been restarted.
      const worker = await miniflare.getWorker();
      const { outcome } = await worker.scheduled({ cron });
      if (outcome !== 'ok') log('error', `A tick ended with: ${outcome}`);
    } catch (error) {
      log('error', `A tick failed: ${messageOf(error)}`);
    }
    await due;
  }
}
