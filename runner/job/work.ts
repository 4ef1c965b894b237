// One job from its order to its product.
import { basename } from 'node:path';
import type { Grant } from '../../src/protocol/job.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { writesCode } from '../../src/protocol/vocabulary.ts';
import { Failure } from '../failure.ts';
import type { Aim, HarnessResult, Surroundings } from '../harness/harness.ts';
import { runHarness } from '../harness/run.ts';
import { identify } from '../processes.ts';
import { preloadSandbox } from '../sandbox/open.ts';
import { sandboxSecrets } from '../secrets.ts';
import { readRepoFiles } from '../workspace/repo-files.ts';
import { runShell } from '../workspace/shell.ts';
import { answerStage } from './answering.ts';
import { foldersIn, type Job } from './bench.ts';
import { changeStage } from './changing.ts';
import { filesOf, Journal, Product } from './journal.ts';
import { LogFile } from './log.ts';
import type { WorkOrder } from './order.ts';
import { prepare, type Prepared } from './prepare.ts';
import { composePrompt } from './prompt.ts';
import { unavailable } from './results.ts';

export async function work(
  order: WorkOrder,
  awaitGrant: () => Promise<Grant | null>,
  signal: AbortSignal,
): Promise<void> {
  const { folder, spec, source, settings } = order;
  const journal = new Journal(folder, identify(process.pid) ?? { pid: process.pid, started: '' });
  const log = new LogFile(filesOf(folder).output, sandboxSecrets(settings));
  const end = (product: Product): void => journal.note({ phase: 'ended', product });

  preloadSandbox(settings);
  let job: Job, prepared: Prepared;
  try {
    job = { order, log, signal, files: source && (await readRepoFiles(source.mirror, source.base, spec.stage)) };
    prepared = await prepare(job);
  } catch (error) {
    const cause = signal.aborted ? 'interrupted' : error instanceof Failure ? 'setup' : 'runner';
    return end(Product.parse({ result: { ...unavailable(cause, messageOf(error)), goal: spec.resume } }));
  }

  try {
    // A sandbox's first command is its slowest, and should not be the agent.
    await runShell(prepared.bench.sandbox, 'true');
    journal.note({ phase: 'prepared' });
    const grant = await awaitGrant();
    if (!grant) return;
    journal.note({ phase: 'running', started: true, ...(spec.resume && { goal: spec.resume }) });
    // The wait for a slot can be long, and the user's login may have been renewed in it.
    const secrets = sandboxSecrets(settings);
    log.hide(secrets);

    const stage = (writesCode(spec.stage) ? changeStage : answerStage)(job, prepared, grant.brief);
    let goal = spec.resume;
    const ran = await runAgent(job, prepared, grant, stage.aim, {
      raw: new LogFile(filesOf(folder).events, secrets).line,
      onUsage: (usage) => journal.note({ usage }),
      onGoal: (session) => {
        goal = { harness: spec.harness, session, workspace: basename(order.workspace) };
        journal.note({ goal });
      },
    });
    journal.note({ phase: 'finishing', usage: ran.record });
    for (const denial of prepared.bench.sandbox.denials()) log.line(`[sluice] ${denial}`);

    const product = await stage.conclude(ran);
    const pause = ran.ending.kind === 'paused' ? ran.ending : null;
    end(Product.parse({ ...product, pause, result: { ...product.result, record: ran.record, goal } }));
  } finally {
    await prepared.bench.sandbox.close();
  }
}

type Hooks = Pick<Surroundings, 'onUsage' | 'onGoal'> & { raw: (line: string) => void };

function runAgent(
  job: Job,
  prepared: Prepared,
  grant: Grant,
  aim: Aim,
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
      brief: grant.brief,
      files: job.files,
      verify: prepared.bench.verifyCommand,
      conflicts: prepared.conflicts,
      brokenSetup: prepared.brokenSetup,
    }),
    aim,
    limits: {
      timeoutMs: spec.timeoutMs,
      silenceMs: spec.silenceMs,
      turns: spec.maxTurns,
      tokens: grant.tokenBudget,
      usd: grant.budgetUsd,
    },
    env: {
      SLUICE_REPO: spec.repo.name,
      SLUICE_ISSUE: String(spec.issue ?? ''),
      SLUICE_STAGE: spec.stage,
      SLUICE_ATTEMPT: String(spec.attempt),
    },
    resume: spec.resume?.session ?? null,
  };
  const { sandbox } = prepared.bench;
  return runHarness(task, {
    sandbox,
    folders: foldersIn(workspace),
    settings,
    signal: job.signal,
    log: { say: job.log.line, raw },
    ...hooks,
  });
}
