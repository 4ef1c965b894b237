// Takes a job's commits into the mirror, checks them, and pushes those that may be pushed.
import type { Lease } from '../../src/protocol/job.ts';
import { outcomeOf } from '../../src/protocol/outcome.ts';
import { Refusal } from '../../src/protocol/refusal.ts';
import type { JobResult } from '../../src/protocol/result.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { type Bundled, filesOf } from '../job/journal.ts';
import { CANCELLED, crashed, unavailable } from '../job/results.ts';
import { BadWork } from '../workspace/bundle.ts';
import { RemoteError } from '../workspace/remote.ts';
import { type Context, retryOutages } from './context.ts';
import type { Access } from './remote.ts';

export interface Publisher {
  context: Context;
  lease: Lease;
  access: Access;
  secrets: string[];
  /** Fires when the job is cancelled or the runner leaves. */
  signal: AbortSignal;
}

/** Replaces an agent's answer with what went wrong with its commits. Any other result already says why the job ended. */
function replaceAnswer(result: JobResult, other: JobResult): JobResult {
  return result.kind === 'answered' ? { ...other, record: result.record, goal: result.goal } : result;
}

/** `failed` is for the machine's and the forge's faults, so that a run of them pauses the repository. */
function parked(result: JobResult, status: 'blocked' | 'failed', summary: string, detail: string): JobResult {
  if (result.kind !== 'answered') return noted(result, detail);
  return { ...result, outcome: outcomeOf(status, summary, result.outcome?.retrospective), bound: null, detail };
}

function noted(result: JobResult, note: string): JobResult {
  if (result.kind === 'answered') return { ...result, detail: [result.detail, note].filter(Boolean).join('\n') };
  return 'reason' in result ? { ...result, reason: `${result.reason}\n${note}` } : result;
}

const keptIn = ({ context, lease }: Publisher, head: string): string =>
  `Commit ${head} is kept in ${context.store.mirror(lease.spec.repo).path}`;

/** `unsaved`: the mirror would not take the commits, so the workspace is their only copy. */
export async function publish(
  publisher: Publisher,
  result: JobResult,
  delivery: Bundled,
): Promise<{ result: JobResult; unsaved: boolean }> {
  const { context, lease, secrets } = publisher;
  const { spec } = lease;
  const { bundle } = filesOf(context.store.path('jobs', lease.token));

  let received;
  try {
    received = await context.store
      .mirror(spec.repo)
      .receive({ ...delivery, bundle, issue: spec.issue, secrets, signing: context.settings });
  } catch (error) {
    const detail = messageOf(error);
    const refused =
      error instanceof BadWork
        ? replaceAnswer(result, crashed(detail))
        : parked(result, 'failed', 'The runner could not take its commits', detail);
    return { result: refused, unsaved: true };
  }

  const { head, protectedPaths, leaksSecret } = received;
  const kept: JobResult = { ...result, change: { head, fate: 'kept', protectedPaths } };
  const where = keptIn(publisher, head);
  if (leaksSecret)
    return {
      result: parked(kept, 'blocked', 'Its commits hold a known secret, so they were not pushed', where),
      unsaved: false,
    };
  // Unfinished work goes to the branch, where the next job finds it, unless that would put it in an open pull request.
  const finished = result.kind === 'answered' && result.outcome?.status === 'done' && result.verify !== 'failed';
  const pushes = protectedPaths.length === 0 && (finished || !spec.hasPull);
  return { result: pushes ? await push(publisher, kept, head) : noted(kept, where), unsaved: false };
}

/** Every try confirms the lease first, so a runner that has lost it pushes nothing. */
export async function push(publisher: Publisher, kept: JobResult, head: string): Promise<JobResult> {
  const { context, lease, access, signal } = publisher;
  const { job, token, spec } = lease;
  const attempt = async (): Promise<'pushed' | 'raced' | 'cancelled'> => {
    const remote = await access.remote({ fresh: true });
    const { cancelled } = await context.client('finish', { job, token });
    return cancelled || !spec.branch ? 'cancelled' : context.store.mirror(spec.repo).push(remote, head, spec.branch);
  };
  const unpushed = (why: JobResult): JobResult =>
    noted({ ...replaceAnswer(kept, why), change: kept.change }, keptIn(publisher, head));
  try {
    const fate = await retryOutages(attempt, signal, (error) => context.say(`The push of ${spec.key} waits: ${error}`));
    if (fate === 'pushed') return { ...kept, change: { head, fate, protectedPaths: [] } };
    return unpushed(fate === 'raced' ? unavailable('interrupted', 'someone pushed to its branch first.') : CANCELLED);
  } catch (error) {
    if (error instanceof RemoteError || (error instanceof Refusal && error.code === 'conflict'))
      return parked(kept, 'failed', 'The forge refused its push', `${error.message}\n${keptIn(publisher, head)}`);
    if (signal.aborted && !context.leaving.aborted) return unpushed(CANCELLED);
    throw error;
  }
}
