// Pushes kept commits. If the forge has moved on in a way that matters, they are first updated and verified again.
import type { Commits } from '../../src/protocol/commits.ts';
import type { Lease } from '../../src/protocol/job.ts';
import { tail } from '../../src/protocol/text.ts';
import { Failure } from '../system/failure.ts';
import { isAncestor, mergeBases } from '../workspace/git.ts';
import type { Mirror, Tips } from '../workspace/mirror.ts';
import { type Remote, RemoteError } from '../workspace/remote.ts';
import { rewrite } from '../workspace/rewrite.ts';
import { type Update, update } from '../workspace/update.ts';
import { buildOrderOf, type Context, retryOutages } from './context.ts';
import type { Access } from './remote.ts';
import { BaseRewritten, bringsBack, sourceOf } from './source.ts';
import { runCheck } from './spawn.ts';

/** Each takes a run of `verify`, in which the forge can move again. */
const MOST_UPDATES = 3;

export interface Publisher {
  context: Context;
  lease: Lease;
  access: Access;
  secrets: string[];
  /** Fires when the job is cancelled or the runner leaves. */
  signal: AbortSignal;
  /** Settles once nothing of the agent's sandbox is left running. */
  idle: () => Promise<void>;
}

/** The commits cannot be pushed as they are, and an agent must take them up. */
export class NeedsAgent extends Failure {}

type Step =
  | { kind: 'pushed' | 'cancelled' | 'raced'; branch: string }
  | { kind: 'update'; how: Update; why: string; tips: Tips; remote: Remote };

/** Null if the job was cancelled. Only `finished` work is worth updating. */
export async function push(publisher: Publisher, kept: Commits, finished: boolean): Promise<Commits | null> {
  const { context, lease, signal } = publisher;
  const mirror = context.store.mirror(lease.spec.repo);
  let commits = kept;
  for (let updates = 0; ; updates++) {
    const step = await retryOutages(
      () => tryPush(publisher, mirror, commits),
      signal,
      (error) => context.say(`The push of ${lease.spec.key} waits: ${error}`),
    );
    if (step.kind === 'cancelled') return null;
    if (step.kind === 'pushed') return { ...commits, fate: 'pushed', protectedPaths: [], branch: step.branch };
    const why = step.kind === 'update' ? step.why : 'someone pushed to its branch first';
    if (!finished || updates === MOST_UPDATES) throw new NeedsAgent(`${why}.`);
    if (step.kind === 'update') commits = await applyUpdate(publisher, mirror, commits, step);
  }
}

/** Every try confirms the lease, so a runner that has lost it pushes nothing. */
async function tryPush({ context, lease, access }: Publisher, mirror: Mirror, commits: Commits): Promise<Step> {
  const { job, token, spec } = lease;
  const { head, start, builtOn } = commits;
  const contains = (commit: string, ancestor: string): Promise<boolean> => isAncestor(mirror.path, ancestor, commit);
  const remote = await access.remote({ fresh: true });
  // Work that began on the base needs no particular branch, and takes the first name that it can be pushed to.
  const continuesBranch = spec.hasPull || start !== builtOn;
  const tips = await mirror.fetch(
    remote,
    { base: spec.base, branch: (continuesBranch && commits.branch) || spec.branch },
    async (tip) => continuesBranch || (await contains(tip, head)) || (spec.pushed && contains(head, tip)),
  );
  const branch = tips.name ?? '';
  const { cancelled } = await context.client('finish', { job, token });
  if (tips.branch && (await contains(tips.branch, head))) return { kind: 'pushed', branch };
  if (cancelled) return { kind: 'cancelled', branch };

  const updating = (how: Update, why: string): Step => ({ kind: 'update', how, why, tips, remote });
  if (builtOn && (await bringsBack(mirror, head, builtOn, tips.base))) {
    if (spec.hasPull) throw new BaseRewritten(spec);
    return updating({ rebase: tips.base, from: builtOn }, `${spec.base} was rewritten`);
  }
  // A person who took commits out of the branch does not want them back.
  if (tips.branch && start && start !== builtOn && !(await contains(tips.branch, start)))
    return updating({ rebase: tips.branch, from: start }, 'someone rewrote its branch');
  if (tips.branch && !(await contains(head, tips.branch)))
    return updating(
      { merge: tips.branch, message: `Merge what was pushed to ${branch}` },
      'someone pushed to its branch first',
    );
  try {
    return { kind: await mirror.push(remote, head, branch), branch };
  } catch (error) {
    if (!(error instanceof RemoteError && error.needsWorkflowsPermission) || (await contains(head, tips.base)))
      throw error;
    return updating(
      { merge: tips.base, message: `Merge ${spec.base} into ${branch}` },
      `the workflows of ${spec.base} changed`,
    );
  }
}

async function applyUpdate(
  { context, lease, signal, idle }: Publisher,
  mirror: Mirror,
  commits: Commits,
  { how, why, tips, remote }: Extract<Step, { kind: 'update' }>,
): Promise<Commits> {
  const { spec } = lease;
  const order = buildOrderOf(context, lease);
  const updated = await update(mirror.path, commits.head, how, spec.author, order.folder);
  if (!updated) throw new NeedsAgent(`${why}, and its commits conflict with that.`);

  const start = 'rebase' in how ? how.rebase : (tips.branch ?? tips.base);
  const attribution = { author: spec.author, trailer: '', issue: spec.issue, signing: context.settings };
  const head = await rewrite(mirror.path, { head: updated, start, base: tips.base }, attribution);
  await mirror.keepWith(commits.head, head);

  await idle();
  const source = await sourceOf(mirror, remote, tips, head);
  const reply = await runCheck({ ...order, kind: 'check', source }, context.withheld, signal);
  signal.throwIfAborted();
  if (reply.kind === 'error') throw new Failure(reply.message);
  if (reply.kind === 'failed')
    throw new NeedsAgent(`${why}, and its commits fail with that: ${tail(reply.explanation, 600)}`);
  const [builtOn = null] = await mergeBases(mirror.path, head, tips.base);
  return { ...commits, head, start, builtOn };
}
