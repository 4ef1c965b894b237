// Takes a job's commits into the mirror, checks them, and says what became of their push.
import type { Commits } from '../../src/protocol/commits.ts';
import { outcomeOf } from '../../src/protocol/outcome.ts';
import { isFinished, type JobResult } from '../../src/protocol/result.ts';
import { messageOf, oneLine } from '../../src/protocol/text.ts';
import { type Bundled, filesOf } from '../job/journal.ts';
import { answered, CANCELLED, crashed, noted, unavailable } from '../job/results.ts';
import { waitingForRoom } from '../system/disk.ts';
import { BadWork } from '../workspace/bundle.ts';
import { mergeBases } from '../workspace/git.ts';
import { RemoteError } from '../workspace/remote.ts';
import { isVoid } from './context.ts';
import { NeedsAgent, type Publisher, push } from './push.ts';
import { BaseRewritten } from './source.ts';

/** Replaces an agent's answer with what went wrong with its commits. Any other result already says why the job ended. */
function replaceAnswer(result: JobResult, other: JobResult): JobResult {
  return result.kind === 'answered'
    ? { ...other, record: result.record, goal: result.goal, change: result.change }
    : result;
}

/** `failed` is for the machine's and the forge's faults, so that a run of them pauses the repository. */
function parked(result: JobResult, status: 'blocked' | 'failed', summary: string, detail: string): JobResult {
  if (result.kind !== 'answered') return noted(result, detail);
  return { ...result, outcome: outcomeOf(status, summary, result.outcome?.retrospective), bound: null, detail };
}

const keptIn = ({ context, lease }: Publisher, head: string): string =>
  `Commit ${head} is kept in ${context.store.mirror(lease.spec.repo).path}`;

/** For an agent's job. `unsaved`: the mirror would not take the commits, so the workspace is their only copy. */
export async function publish(
  publisher: Publisher,
  result: JobResult,
  delivery: Bundled,
): Promise<{ result: JobResult; unsaved: boolean }> {
  const { context, lease, secrets } = publisher;
  const { spec } = lease;
  const mirror = context.store.mirror(spec.repo);
  const folder = context.store.path('jobs', lease.token);
  const model = oneLine(result.record?.model ?? spec.model ?? 'default model');
  const trailer = spec.trailer.replaceAll('{harness}', spec.harness).replaceAll('{model}', () => model);
  const attribution = { author: spec.author, trailer, issue: spec.issue, signing: context.settings };

  let received;
  try {
    received = await waitingForRoom(folder, () =>
      mirror.receive({ ...delivery, ...attribution, bundle: filesOf(folder).bundle, secrets }),
    );
  } catch (error) {
    const detail = messageOf(error);
    const refused =
      error instanceof BadWork
        ? replaceAnswer(result, crashed(detail))
        : parked(result, 'failed', 'The runner could not take its commits', detail);
    return { result: refused, unsaved: true };
  }

  const { head, protectedPaths, leaksSecret } = received;
  const [builtOn = null] =
    delivery.start === delivery.base ? [delivery.base] : await mergeBases(mirror.path, head, delivery.base);
  const start = leaksSecret ? null : delivery.start;
  const commits: Commits = { head, fate: 'kept', protectedPaths, start, builtOn, branch: delivery.branch };
  const kept: JobResult = { ...result, change: commits };
  const where = keptIn(publisher, head);
  if (leaksSecret)
    return {
      result: parked(kept, 'blocked', 'Its commits hold a known secret, so they were not pushed', where),
      unsaved: false,
    };
  // Unfinished work goes to the branch, where the next job finds it, unless that would put it in an open pull request.
  const pushes = protectedPaths.length === 0 && !delivery.unfit && (isFinished(result) || !spec.hasPull);
  if (!pushes) return { result: noted(kept, where), unsaved: false };
  // The workflow answers finished work that is only kept with a `publish` job, which then reports what is wrong.
  const failed = (error: unknown): JobResult => noted(kept, `${messageOf(error)}\n${where}`);
  return { result: await pushKept(publisher, kept, commits, isFinished(result), failed), unsaved: false };
}

/** For a `publish` job, which has no agent. */
export async function publishKept(publisher: Publisher, commits: Commits): Promise<JobResult> {
  const { context, lease } = publisher;
  if (!(await context.store.mirror(lease.spec.repo).has(commits.head)))
    return unavailable('interrupted', 'its commit is on a runner that is gone.');
  const kept = answered({ checkedOut: null, change: commits });
  return pushKept(publisher, kept, commits, true, (error) => {
    const detail = `${messageOf(error)}\n${keptIn(publisher, commits.head)}`;
    // A token or a name can be mended at any time, so that is waited for. A refusal of the commits themselves will stand.
    return error instanceof RemoteError && error.rejectsCommits
      ? parked(kept, 'failed', 'The forge refused its push', detail)
      : replaceAnswer(kept, unavailable('git', detail));
  });
}

async function pushKept(
  publisher: Publisher,
  kept: JobResult,
  commits: Commits,
  finished: boolean,
  failed: (error: unknown) => JobResult,
): Promise<JobResult> {
  const { context, signal } = publisher;
  const where = keptIn(publisher, commits.head);
  const instead = (other: JobResult): JobResult => noted(replaceAnswer(kept, other), where);
  try {
    const pushed = await waitingForRoom(context.store.stateDir, () => push(publisher, commits, finished));
    return pushed ? { ...kept, change: pushed } : instead(CANCELLED);
  } catch (error) {
    if (context.leaving.aborted || isVoid(error)) throw error;
    if (signal.aborted) return instead(CANCELLED);
    if (error instanceof BaseRewritten) return parked(kept, 'blocked', error.message, where);
    if (!(error instanceof NeedsAgent)) return failed(error);
    return finished ? instead(unavailable('interrupted', error.message)) : noted(kept, where);
  }
}
