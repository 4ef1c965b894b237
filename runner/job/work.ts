// One job from its order to its output.
import { basename } from 'node:path';
import type { GoalHandle, StartPermit } from '../../src/protocol/job.ts';
import type { JobResult } from '../../src/protocol/result.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { writesCode } from '../../src/protocol/vocabulary.ts';
import { Failure } from '../system/failure.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { TaskKind, HarnessResult, HarnessContext } from '../harness/harness.ts';
import { gatewayFor } from '../harness/provision.ts';
import { runHarness } from '../harness/run.ts';
import { identify } from '../system/processes.ts';
import { preloadSandbox } from '../sandbox/open.ts';
import { sandboxSecrets } from './secrets.ts';
import { readRepoFiles } from '../workspace/repo-files.ts';
import { runShell } from '../workspace/shell.ts';
import { answerStage } from './answer-stage.ts';
import { foldersIn } from '../workspace/folders.ts';
import { type AgentJob, commandsOf } from './environment.ts';
import { changeStage } from './change-stage.ts';
import { filesOf, Journal, JobOutput } from './journal.ts';
import { concludeWithinLimits, excessIn } from './limits.ts';
import { LogFile } from './log.ts';
import type { WorkOrder } from './order.ts';
import { prepare, type Prepared } from './prepare.ts';
import { composePrompt } from './prompt.ts';
import { unavailable } from './results.ts';

export async function work(
  order: WorkOrder,
  awaitPermit: () => Promise<StartPermit | null>,
  signal: AbortSignal,
): Promise<void> {
  const { folder, spec, source, settings } = order;
  const journal = new Journal(folder, identify(process.pid) ?? { pid: process.pid, started: '' });
  const log = new LogFile(filesOf(folder).output, sandboxSecrets(settings));

  void preloadSandbox(settings);
  let job: AgentJob, prepared: Prepared, gateway: Gateway | null;
  try {
    const reading = source && readRepoFiles(source.mirror, source.base, spec.stage);
    const [files, opened] = await Promise.all([reading, gatewayFor(spec.harness)]);
    [job, gateway] = [{ order, log, signal, files, overLimit: new AbortController() }, opened];
    prepared = await prepare(job, gateway);
  } catch (error) {
    const cause = signal.aborted ? 'interrupted' : error instanceof Failure ? 'setup' : 'runner';
    return journal.end(JobOutput.parse({ result: { ...unavailable(cause, messageOf(error)), goal: spec.resume } }));
  }

  try {
    // A sandbox's first command is its slowest, and should not be the agent.
    await runShell(prepared.environment.sandbox, 'true');
    journal.note({ phase: 'prepared' });
    const permit = await awaitPermit();
    if (!permit) return;
    journal.note({ phase: 'running', started: true, ...(spec.resume && { goal: spec.resume }) });
    // The wait for a slot can be long, and the user's login may have been renewed in it.
    const secrets = sandboxSecrets(settings);
    log.hide(secrets);

    const stage = (writesCode(spec.stage) ? changeStage : answerStage)(job, prepared, permit.brief);
    let goal = spec.resume;
    const ran = await runAgent(job, prepared, permit, stage.expects, {
      gateway,
      raw: new LogFile(filesOf(folder).events, secrets).line,
      onUsage: (usage) => journal.note({ usage }),
      onGoal: (session) => {
        goal = { harness: spec.harness, session, workspace: basename(order.workspace) };
        journal.note({ goal });
      },
    });
    journal.note({ phase: 'finishing', usage: ran.record });
    for (const denial of prepared.environment.sandbox.denials()) log.line(`[sluice] ${denial}`);

    const output = await concludeWithinLimits(job, stage, ran);
    const pause = ran.ending.kind === 'paused' ? ran.ending : null;
    if (spec.harness === 'command') goal = workspaceToMend(order, output.result);
    // Its conversation went with its home, and the rest of its workspace must go too.
    if (excessIn(job)?.bound === 'disk') goal = null;
    log.flush();
    await journal.end(JobOutput.parse({ ...output, pause, result: { ...output.result, record: ran.record, goal } }));
  } finally {
    await prepared.environment.sandbox.close();
  }
}

/** A command has no conversation to go on with. It mends its work by running once more in the same workspace. */
function workspaceToMend({ spec, workspace }: WorkOrder, result: JobResult): GoalHandle | null {
  const mayMend = result.kind === 'answered' && result.problem !== null && !spec.resume;
  return mayMend ? { harness: spec.harness, session: '', workspace: basename(workspace) } : null;
}

type Hooks = Pick<HarnessContext, 'gateway' | 'onUsage' | 'onGoal'> & { raw: (line: string) => void };

function runAgent(
  job: AgentJob,
  prepared: Prepared,
  permit: StartPermit,
  expects: TaskKind,
  { raw, ...hooks }: Hooks,
): Promise<HarnessResult> {
  const { spec, settings, workspace } = job.order;
  const task = {
    harness: spec.harness,
    model: spec.model,
    effort: spec.effort,
    mode: spec.directorMode,
    prompt: composePrompt({
      spec,
      context: permit.brief,
      files: job.files,
      ...commandsOf(job),
      clone: prepared,
    }),
    expects,
    limits: {
      timeoutMs: spec.timeoutMs,
      silenceMs: spec.silenceMs,
      turns: spec.maxTurns,
      tokens: permit.tokenBudget,
      usd: permit.budgetUsd,
    },
    prices: permit.prices,
    env: {
      SLUICE_REPO: spec.repo.name,
      SLUICE_ISSUE: String(spec.issue ?? ''),
      SLUICE_STAGE: spec.stage,
      SLUICE_ATTEMPT: String(spec.attempt),
    },
    resume: spec.resume?.session || null,
  };
  const { sandbox } = prepared.environment;
  return runHarness(task, {
    sandbox,
    folders: foldersIn(workspace),
    settings,
    signal: AbortSignal.any([job.signal, job.overLimit.signal]),
    log: { say: job.log.line, raw },
    ...hooks,
  });
}
