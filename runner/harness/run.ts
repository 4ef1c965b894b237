// Runs one task on its harness, and turns whatever happens into one result.
import { HarnessRecord } from '../../src/protocol/result.ts';
import { clip, messageOf } from '../../src/protocol/text.ts';
import { runCommand } from './command/run.ts';
import type { Ending, HarnessResult, HarnessContext, Task } from './harness.ts';
import { nativeRefused, needsCommand, noGoals, paused, toolsStayOn } from './refusals.ts';
import { unenforcedLimits } from './unenforced.ts';
import { Halt, type Run, LimitEnforcer } from './limits.ts';

export async function runHarness(task: Task, surroundings: HarnessContext): Promise<HarnessResult> {
  const started = performance.now();
  const enforcer = new LimitEnforcer(task, surroundings);
  const ending = await dispatch({ ...surroundings, task, enforcer }).catch((error: unknown): Ending =>
    error instanceof Halt ? error.ending : { kind: 'crashed', reason: clip(messageOf(error), 2000) },
  );
  enforcer.close();
  const record = HarnessRecord.parse({
    ...enforcer.record,
    terminalReason: enforcer.record.terminalReason || reasonOf(ending),
    elapsedMs: Math.round(performance.now() - started),
  });
  return { ending, record };
}

async function dispatch(run: Run): Promise<Ending> {
  const { task, settings, enforcer } = run;
  enforcer.signal.throwIfAborted();
  const caveat = unenforcedLimits(task.harness);
  if (caveat && task.harness !== 'command') run.log.say(caveat);
  const toolless = task.expects.kind === 'answer' && !task.expects.tools;
  if (toolless && settings.triage_command) return runCommand(settings.triage_command, run);
  if (task.harness !== 'command') return (await import('./director.ts')).direct(task.harness, run);

  if (toolless) return toolsStayOn(task.harness);
  if (task.mode === 'native' && task.expects.kind === 'change') return paused(nativeRefused(noGoals(task.harness)));
  return settings.agent_command ? runCommand(settings.agent_command, run) : paused(needsCommand(task.harness));
}

function reasonOf(ending: Ending): string {
  if ('reason' in ending) return ending.reason;
  if (ending.kind === 'bound')
    return ending.bound === 'progress' ? 'no progress' : `reached the limit on ${ending.bound}`;
  if (ending.kind === 'outcome') return ending.outcome ? `outcome: ${ending.outcome.status}` : 'no outcome line';
  return ending.kind === 'answer' ? 'answered' : 'cancelled';
}
