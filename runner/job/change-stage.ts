// A stage that writes code. Whatever the agent says, its commits are gathered and `verify` is the runner's own.
import pLimit from 'p-limit';
import type { PromptContext } from '../../src/protocol/job.ts';
import { shortKey } from '../../src/protocol/keys.ts';
import { clip, messageOf, oneLine, tail } from '../../src/protocol/text.ts';
import type { Ending, WorkCheck } from '../harness/harness.ts';
import { waitingForRoom } from '../system/disk.ts';
import { redact } from '../system/redact.ts';
import { describe } from '../workspace/litter.ts';
import { type AgentJob, commandsOf } from './environment.ts';
import { type Examined, Examiner } from './examine.ts';
import { placeBehind } from './gather.ts';
import { filesOf } from './journal.ts';
import type { Prepared } from './prepare.ts';
import { CANCELLED, crashed, noted, resultOf, SANDBOX_DIED, type StageWork } from './results.ts';
import { sandboxSecrets } from './secrets.ts';

const MOST_ARCHIVED = 500;

export function changeStage(job: AgentJob, { environment, checkout }: Prepared, { issue }: PromptContext): StageWork {
  const { order, files, log } = job;
  const { key } = order.spec;
  if (!checkout || !issue || !key) throw new Error(`The ${order.spec.stage} stage needs an issue and a checkout`);
  const examiner = new Examiner(job, environment, checkout);
  const agentEnded = new AbortController();
  const inTurn = pLimit(1);
  let lastProblem: string | null = null;

  /** The agent's summary says what the change is, where the issue's title says what was wrong. */
  const messageFor = (summary: string): string =>
    `${clip(oneLine(redact(summary, sandboxSecrets(order.settings)) || issue.title), 72) || 'Change'} (${shortKey(key)})`;

  async function check(summary: string): Promise<WorkCheck> {
    const signal = AbortSignal.any([job.signal, agentEnded.signal]);
    const found = await waitingForRoom(order.workspace, () => examiner.examine(messageFor(summary), signal));
    lastProblem = found.problem;
    const problem = found.problem ?? found.failure;
    return problem ? { ok: false, problem } : { ok: true };
  }

  /** Lists and archives what the agent made and the commits lack. */
  const keepLeftovers = async ({ gathered }: Examined): Promise<void> => {
    const leftOut = gathered?.leftOut ?? [];
    const ignored = await examiner.workspace.uncommitted();
    const listed = [...leftOut.map(describe), ...ignored.map((path) => `${path} (ignored)`)];
    if (listed.length === 0) return;
    log.line(`[sluice] Left out of the commits: ${clip(listed.join(', '), 4000)}`);
    const paths = [...leftOut.map((litter) => placeBehind(job, checkout, litter) ?? litter.entry.path), ...ignored];
    await examiner.workspace.archive(filesOf(order.folder).leftovers, paths.slice(0, MOST_ARCHIVED));
  };

  const conclude: StageWork['conclude'] = async ({ ending }) => {
    const result = resultOf(ending, checkout.start);
    const claim = result.kind === 'answered' && result.outcome?.status === 'done' ? result.outcome : null;
    const found = await (claim
      ? examiner.examine(messageFor(claim.summary), job.signal)
      : examiner.save(messageFor('')));
    const { gathered, strays, verify, failure } = found;
    // An agent that gave up has not mended what it was last told of.
    const problem = found.problem ?? (claim ? null : lastProblem);
    const archived = await keepLeftovers(found).then(
      () => true,
      () => false,
    );
    const unsaved = problem !== null || strays.length > 0 || !archived;
    const delivery =
      gathered?.hasChange && gathered.bundled
        ? {
            start: checkout.start,
            base: checkout.base.sha,
            branch: checkout.branch,
            protectedPaths: files?.config.protected_paths ?? [],
            unfit: found.skippedHooks || gathered.problems.length > 0,
          }
        : null;
    if (claim && job.signal.aborted && verify !== 'passed') return { result: CANCELLED, delivery, unsaved };

    if (result.kind === 'answered') {
      Object.assign(result, { verify, problem: claim && problem, pullTemplate: files?.pullTemplate ?? null });
      result.leftOut = gathered?.leftOut.map(describe) ?? [];
      result.detail = problem ? clip(problem, 1500) : failure && tail(failure, 900);
      // With no new commit, the change is what an earlier attempt pushed.
      if (gathered?.hasChange && !delivery)
        result.change = {
          head: checkout.start,
          fate: 'pushed',
          protectedPaths: [],
          start: null,
          builtOn: null,
          branch: checkout.branch,
        };
    }
    const strayNote = `Not published, since it is not on the branch: ${clip(strays.join(', '), 500)}.`;
    if (strays.length > 0) log.line(`[sluice] ${strayNote}`);
    return { result: strays.length > 0 && !problem ? noted(result, strayNote) : result, delivery, unsaved };
  };

  return {
    expects: {
      kind: 'change',
      issue: { key, title: issue.title },
      verify: commandsOf(job).verify,
      check: (summary) => inTurn(check, summary),
    },
    async conclude(ran) {
      agentEnded.abort();
      try {
        const concludeAs = (ending: Ending): ReturnType<typeof conclude> =>
          inTurn(() => waitingForRoom(order.workspace, () => conclude({ ...ran, ending })));
        // If the check itself breaks down, the commits are still saved, as those of a job that crashed.
        const output = await concludeAs(ran.ending).catch((error: unknown) =>
          concludeAs({ kind: 'crashed', reason: messageOf(error) }),
        );
        const { result } = output;
        const unjudged = environment.sandbox.died() && result.kind === 'answered' && result.verify !== 'passed';
        return unjudged ? { ...output, result: SANDBOX_DIED } : output;
      } catch (error) {
        return { result: crashed(messageOf(error)), unsaved: true };
      }
    },
  };
}
