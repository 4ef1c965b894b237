// Runs one task on its harness, and turns whatever happens into one result.
import { HarnessRecord } from '../../src/protocol/result.ts';
import { clip, messageOf } from '../../src/protocol/text.ts';
import type { CallFailure } from '../gateway/call.ts';
import { runCommand } from './command/run.ts';
import type { Ending, HarnessResult, HarnessContext, Task } from './harness.ts';
import { loginOf } from './logins.ts';
import { providerFailure } from './provider-errors.ts';
import { nativeRefused, needsCommand, noGoals, paused, toolsStayOn } from './refusals.ts';
import { unenforcedLimits } from './unenforced.ts';
import { Halt, type Run, LimitEnforcer } from './limits.ts';

export async function runHarness(task: Task, surroundings: HarnessContext): Promise<HarnessResult> {
  const started = performance.now();
  const enforcer = new LimitEnforcer(task, surroundings);
  const { gateway } = surroundings;
  const run = { ...surroundings, task, login: loginOf(task.harness, gateway), enforcer };
  const reported = await dispatch(run).catch((error: unknown): Ending =>
    error instanceof Halt ? error.ending : { kind: 'crashed', reason: clip(messageOf(error), 2000) },
  );
  await gateway?.close();
  enforcer.close();
  const ending = withCause(reported, gateway?.lastFailure ?? null);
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
  const caveat = unenforcedLimits(task.harness, run.login);
  if (caveat && task.harness !== 'command') run.log.say(caveat);
  const toolless = task.expects.kind === 'answer' && !task.expects.tools;
  if (toolless && settings.triage_command) return runCommand(settings.triage_command, run);
  if (task.harness !== 'command') {
    meter(run);
    return (await import('./director.ts')).direct(task.harness, run);
  }

  if (toolless) return toolsStayOn(task.harness);
  if (task.mode === 'native' && task.expects.kind === 'change') return paused(nativeRefused(noGoals(task.harness)));
  return settings.agent_command ? runCommand(settings.agent_command, run) : paused(needsCommand(task.harness));
}

/** Has the gateway serve the harness's providers. Whatever the harness makes of a refusal, the job has met its bound. */
function meter({ gateway, login, task, enforcer, log }: Run): void {
  enforcer.record.costIsEstimate = login.subscription;
  if (!gateway || Object.keys(login.providers).length === 0) return;
  enforcer.metered = true;
  enforcer.record.costUsd = 0;
  gateway.serve(
    login.providers,
    { ...task.limits, prices: task.prices },
    { onUsage: (usage) => enforcer.note(usage), onBound: (bound) => enforcer.reach(bound), say: log.say },
  );
}

/** Harnesses often hide a provider's status, and goose swallows some errors whole. The gateway has seen them. */
function withCause(ending: Ending, failure: CallFailure | null): Ending {
  const isUnexplained = ending.kind === 'outage' || (ending.kind === 'outcome' && !ending.outcome);
  if (!failure || !isUnexplained) return ending;
  const { status, message } = failure;
  return providerFailure(`${status} ${message}`, status, "Check the harness's API key.");
}

function reasonOf(ending: Ending): string {
  if ('reason' in ending) return ending.reason;
  if (ending.kind === 'bound')
    return ending.bound === 'progress' ? 'no progress' : `reached the limit on ${ending.bound}`;
  if (ending.kind === 'outcome') return ending.outcome ? `outcome: ${ending.outcome.status}` : 'no outcome line';
  return ending.kind === 'answer' ? 'answered' : 'cancelled';
}
