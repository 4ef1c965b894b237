// Takes a job's commits into the mirror, checks them, and pushes those that may be pushed.
import type { Lease } from '../../src/protocol/job.ts';
import { outcomeOf } from '../../src/protocol/outcome.ts';
import type { Answered, JobResult } from '../../src/protocol/result.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { type Delivery, filesOf } from '../job/journal.ts';
import { crashed, unavailable } from '../job/results.ts';
import { BadWork } from '../workspace/bundle.ts';
import { RemoteError } from '../workspace/remote.ts';
import { type Context, persist } from './context.ts';
import type { Access } from './remote.ts';

export interface Publisher {
  context: Context;
  lease: Lease;
  access: Access;
  secrets: string[];
  /** Fires when the job is cancelled or the runner leaves. */
  signal: AbortSignal;
}

const withRecord = (result: JobResult, { record, goal }: JobResult): JobResult => ({ ...result, record, goal });

function blocked(result: Answered, summary: string, detail: string): Answered {
  return { ...result, outcome: outcomeOf('blocked', summary, result.outcome?.retrospective), bound: null, detail };
}

/** `unsaved`: the mirror would not take the commits, so the workspace is their only copy. */
export async function publish(
  publisher: Publisher,
  result: JobResult,
  delivery: Delivery,
): Promise<{ result: JobResult; unsaved: boolean }> {
  const { context, lease, secrets } = publisher;
  const { spec } = lease;
  const mirror = context.home.mirror(spec.repo);
  const { bundle } = filesOf(context.home.path('jobs', lease.token));

  let received;
  try {
    received = await mirror.receive({ ...delivery, bundle, issue: spec.issue, secrets, signing: context.settings });
  } catch (error) {
    if (result.kind !== 'answered') return { result, unsaved: true };
    const detail = messageOf(error);
    return {
      result:
        error instanceof BadWork
          ? withRecord(crashed(detail), result)
          : blocked(result, 'The runner could not take its commits', detail),
      unsaved: true,
    };
  }
  if (result.kind !== 'answered') return { result, unsaved: false };

  const { head, protectedPaths, leaksSecret } = received;
  const kept: Answered = { ...result, change: { head, fate: 'kept', protectedPaths } };
  const where = `Commit ${head} is kept in ${mirror.path}`;
  if (leaksSecret)
    return { result: blocked(kept, 'Its commits hold a known secret, so they were not pushed', where), unsaved: false };
  // Unfinished work goes to the branch, where a retry finds it, unless that would put it in an open pull request.
  const finished = result.outcome?.status === 'done' && result.verify !== 'failed';
  if (protectedPaths.length === 0 && (finished || !spec.hasPull))
    return { result: await push(publisher, kept, head), unsaved: false };
  return { result: { ...kept, detail: [kept.detail, where].filter(Boolean).join('\n') }, unsaved: false };
}

/** Every try confirms the lease first, so a runner that has lost it pushes nothing. */
export async function push(
  { context, lease, access, signal }: Publisher,
  kept: Answered,
  head: string,
): Promise<JobResult> {
  const { job, token, spec } = lease;
  const mirror = context.home.mirror(spec.repo);
  const attempt = async (): Promise<'pushed' | 'raced' | 'cancelled'> => {
    const remote = await access.remote({ fresh: true });
    const { cancelled } = await context.client('finish', { job, token });
    return cancelled || !spec.branch ? 'cancelled' : mirror.push(remote, head, spec.branch);
  };
  const stopped = withRecord(
    unavailable('interrupted', `it was stopped before its push. Commit ${head} is kept in ${mirror.path}`),
    kept,
  );
  try {
    const fate = await persist(attempt, signal);
    if (fate === 'pushed') return { ...kept, change: { head, fate, protectedPaths: [] } };
    return fate === 'cancelled'
      ? stopped
      : withRecord(unavailable('interrupted', 'someone pushed to its branch first.'), kept);
  } catch (error) {
    if (error instanceof RemoteError)
      return blocked(kept, 'The forge refused its push', `${error.message}\nCommit ${head} is kept in ${mirror.path}`);
    if (signal.aborted && !context.leaving.aborted) return stopped;
    throw error;
  }
}
