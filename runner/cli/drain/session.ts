// `drain` and `run` from start to end: the embedded Worker and a runner in one process.
import { dollars, grouped } from '../../../src/protocol/display.ts';
import { namedKeys } from '../../../src/protocol/keys.ts';
import { SHARED_DAILY_BUDGET } from '../../../src/protocol/settings.ts';
import { harnessesOf, maxParallel } from '../../../src/protocol/stages.ts';
import { counted, sameName } from '../../../src/protocol/text.ts';
import type { EventView } from '../../../src/protocol/views.ts';
import type { Runner } from '../../daemon/runner.ts';
import { loginOf } from '../../harness/logins.ts';
import { unenforcedLimits } from '../../harness/unenforced.ts';
import type { Client } from '../../system/client.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import type { Options } from '../command.ts';
import { type Secrets, tokensFor, workerSecretsIn } from '../config/credentials.ts';
import { stateDirOf } from '../config/state-dir.ts';
import { withEmbedded, withLedgerCopy } from '../embedded/with-embedded.ts';
import { dashboardLine, hasLedger } from '../ledger.ts';
import { present } from '../terminal/output.ts';
import { exitCodeOf } from './decisions.ts';
import { gatherPreview, gatherReport, requireOpenIssues } from './gather.ts';
import type { Plan } from './plan.ts';
import { Progress } from './progress.ts';
import { previewJson, previewLines, reportJson, summaryLines } from './summary.ts';
import { Supervisor } from './supervisor.ts';
import { Watcher } from './watcher.ts';

const RUNNER_NAME = 'local';

export async function carryOut(plan: Plan, options: Options): Promise<void> {
  const tokens = await tokensFor(plan.config, process.env);
  await (plan.run.dryRun ? preview : drain)(plan, tokens, options);
}

async function drain(plan: Plan, tokens: Secrets, options: Options): Promise<void> {
  const stateDir = stateDirOf(options.stateDir);
  const since = Date.now();
  const progress = new Progress();
  // First, so that a missing harness or sandbox leaves the ledger and the forge untouched.
  const runner = await localRunner(plan, stateDir, tokens, progress);
  const secrets = { ...tokens, ...workerSecretsIn(process.env) };

  const closing = await withEmbedded({ stateDir, secrets }, async (client, url) => {
    const { watcher, supervisor } = await begin(plan, client, progress);
    progress.say(`${opening(plan)}\n${dashboardLine(url, stateDir)}`);
    let ending = await supervisor.firstRefresh();
    const began = ending === null;
    if (ending === null) {
      await requireOpenIssues(client, plan);
      const { token } = await client('createToken', { name: RUNNER_NAME, replace: true });
      ending = await supervisor.work(runner, { url, token });
    }
    const view = began ? await supervisor.settle(ending) : await watcher.look();
    const report = await gatherReport(client, plan, since);
    return { ending, began, view, report, sawWork: watcher.sawWork, named: plan.run.only !== null };
  }).finally(() => progress.close());

  process.exitCode = exitCodeOf(closing);
  await present(options, reportJson(closing.report), (screen) => summaryLines(closing, screen));
}

/** A dry run is the real Worker at work on a copy of the ledger, with no runner. */
async function preview(plan: Plan, tokens: Secrets, options: Options): Promise<void> {
  const progress = new Progress();
  // Nobody is to be notified of what happened only in the copy.
  const secrets = { ...tokens, ...workerSecretsIn({ ...process.env, SLUICE_NOTIFY_URL: '' }) };
  await withLedgerCopy(stateDirOf(options.stateDir), async (stateDir) => {
    // The copy may owe writes to the forge, so it must know that this is a dry run before its first tick.
    if (hasLedger(stateDir)) await withEmbedded({ stateDir, secrets, passive: true }, (client) => apply(plan, client));
    const { found, view } = await withEmbedded({ stateDir, secrets }, async (client) => {
      const { watcher, supervisor } = await begin(plan, client, progress);
      if (await supervisor.firstRefresh()) throw new Failure('Stopped before the backlog was read.', EXIT.workLeft);
      await requireOpenIssues(client, plan);
      return { found: await gatherPreview(client, plan), view: await watcher.look() };
    }).finally(() => progress.close());
    await present(options, previewJson(found), (screen) => previewLines(found, view, screen));
  });
}

const apply = ({ config, run }: Plan, client: Client): Promise<unknown> => client('applyConfig', { config, run });

async function begin(
  plan: Plan,
  client: Client,
  progress: Progress,
): Promise<{ watcher: Watcher; supervisor: Supervisor }> {
  const watcher = new Watcher(client, progress, {
    scope: plan.name,
    after: (await client('status', {})).lastEvent,
    tells: (event) => isNews(plan, event),
    transcribes: plan.run.only !== null,
  });
  const supervisor = new Supervisor(plan, client, watcher, progress);
  await apply(plan, client);
  return { watcher, supervisor };
}

/** Sorting a backlog into its lanes is not progress: a first refresh would print a line for every issue. */
function isNews({ run }: Plan, event: EventView): boolean {
  if (run.dryRun) return false;
  if (run.only) return namedKeys(run).some((key) => sameName(key, event.key));
  return event.stage !== null || event.decision !== null || !['queued', 'surfaced', 'skipped'].includes(event.state);
}

async function localRunner(plan: Plan, stateDir: string, gitTokens: Secrets, progress: Progress): Promise<Runner> {
  const { scope, runner: settings, config } = plan;
  const { openRunner } = await import('../../daemon/runner.ts');
  return openRunner({
    stateDir,
    identity: RUNNER_NAME,
    settings,
    slots: settings.slots ?? maxParallel(scope),
    owners: config.trusted_owners,
    gitTokens,
    required: harnessesOf(scope).map((harness) => ({ harness, mode: scope.director_mode })),
    say: progress.say,
  });
}

function opening({ name, scope, run }: Plan): string {
  const repos = scope.repos.length <= 3 ? scope.repos.join(', ') : `scope ${name}`;
  const what = run.only ? `Working on ${counted(run.only.length, 'issue')}` : `Draining ${repos}`;
  const { daily_budget_usd: usd = SHARED_DAILY_BUDGET.usd, daily_token_budget: tokens = SHARED_DAILY_BUDGET.tokens } =
    scope;
  const day = `${dollars(usd)} and ${grouped(tokens)} tokens a day (UTC)`;
  const job = Math.min(scope.max_budget_usd, scope.issue_budget_usd);
  return [
    `${what} with ${scope.harness}, ${maxParallel(scope)} at a time.`,
    `Spending ceiling: ${day}, ${dollars(scope.issue_budget_usd)} an issue, ${dollars(job)} a job.`,
    ...harnessesOf(scope).flatMap((harness) => unenforcedLimits(harness, loginOf(harness)) ?? []),
  ].join('\n');
}
