// Each kind of write, done so that doing it again changes nothing.
import type { Comment } from '../backlog/issue.ts';
import { modeOf, namesFor, tierOf } from '../backlog/lanes.ts';
import { signature } from '../backlog/markers.ts';
import type { ForgeRepo, Pull } from '../forge/forge.ts';
import { hasFault, isPermanent } from '../host/error.ts';
import { baseOf, type IssueContext, reloadIssue } from '../ledger/context.ts';
import type { Statement } from '../ledger/ledger.ts';
import { storeReservation } from '../ledger/outbox.ts';
import type { LeasedWrite } from '../ledger/tasks.ts';
import { markStale } from '../ledger/waking.ts';
import { GATES_STATUS, NEEDS_APPROVAL_LABEL } from '../protocol/labels.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { readPullCommands } from '../sync/comments.ts';
import { trustedAmong } from '../sync/people.ts';
import { refreshIssue } from '../sync/store.ts';
import type { Tracker } from '../tracker/tracker.ts';
import { closes, withSummary } from '../workflow/wording.ts';
import { PullState, type Write, type WriteOf, type WriteResult } from '../workflow/writes.ts';
import { type Attempt, postOnce } from './comments.ts';
import { notify } from './notify.ts';

interface WriteContext extends Attempt {
  tracker: Tracker;
  forge: ForgeRepo;
}

/** What the ledger must learn, in the batch that removes the write. */
export type Performed = { result?: WriteResult; also?: Statement[] } | void;

export async function perform(run: Invocation, context: IssueContext, row: LeasedWrite): Promise<Performed> {
  const marker = signature(context.ledgerId, row.marker);
  const hosts = { tracker: run.tracker(context), forge: run.forgeRepo(context) };
  const action = ACTIONS[row.write.kind] as (on: WriteContext, write: Write) => Promise<Performed>;
  return action({ run, context, ...hosts, marker, isRetry: row.tries > 1 }, row.write);
}

function commentOnIssue(on: WriteContext, body: string): Promise<Comment> {
  const { number } = on.context.issue;
  return postOnce(on, body, {
    list: () => on.tracker.comments(number),
    post: (text) => on.tracker.comment(number, text),
    canWrite: (login) => on.tracker.canWrite(login),
  });
}

const ACTIONS: { [Kind in Write['kind']]: (on: WriteContext, write: WriteOf<Kind>) => Promise<Performed> } = {
  async comment(on, { body }) {
    await commentOnIssue(on, body);
  },

  async reserve(on, { body }) {
    const { id } = await commentOnIssue(on, body);
    return { also: [storeReservation(on.context.issue.id, id)] };
  },

  async 'edit-reservation'({ tracker, context, marker }, { body }) {
    const id = context.issue.reservationComment;
    if (id !== null) await tracker.editComment(id, `${body}\n\n${marker}`);
  },

  async 'add-labels'({ tracker, context: { issue } }, { names }) {
    await tracker.addLabels(issue.number, names);
    return { result: { kind: 'labelled', names }, also: [markStale(issue.id)] };
  },

  async 'remove-labels'({ tracker, context: { issue } }, { names }) {
    await tracker.removeLabels(issue.number, names);
    return { also: [markStale(issue.id)] };
  },

  async triage({ run, tracker, context }, { tier, mode }) {
    const issue = await tracker.issue(context.issue.number);
    const remap = context.scope.settings.labels;
    if (issue?.open) {
      const missing = [...(modeOf(issue.labels, remap) ? [] : [mode]), ...(tierOf(issue.labels, remap) ? [] : [tier])];
      const isTrusted = await trustedAmong(run, context, tracker, [issue.author]);
      const names = missing.flatMap((meaning) =>
        meaning === 'headless' && !isTrusted(issue.author)
          ? NEEDS_APPROVAL_LABEL
          : namesFor(meaning, remap).slice(0, 1),
      );
      if (names.length > 0) await tracker.addLabels(issue.number, names);
    }
    return { also: [markStale(context.issue.id)] };
  },

  async 'close-issue'({ tracker, context: { issue } }) {
    // A retry or a reopening may have overtaken this write.
    if (issue.workflow.phase.name === 'done') await tracker.closeIssue(issue.number);
    return { also: [markStale(issue.id)] };
  },

  async 'open-pull'({ forge, context, marker, isRetry }, { branch, title, body, draft }) {
    const base = baseOf(context);
    const { phase, change } = context.issue.workflow;
    const baseChecks = change.forkedFrom ? await forge.checks(change.forkedFrom).catch(() => []) : [];
    const baseHasChecks = baseChecks.some(({ state }) => state !== 'unreadable');
    const opened = (pull: Pull): Performed => ({
      result: { kind: 'pull-opened', pull: PullState.parse(pull), baseHasChecks },
    });

    const earlier = isRetry ? await forge.findPull(branch, base) : null;
    if (earlier && (earlier.state === 'open' || earlier.body.includes(marker))) return opened(earlier);
    // It was cancelled or closed while this write waited.
    if (phase.name !== 'opening') return undefined;

    const pull = await forge
      .openPull({ branch, base, title, body: `${body}\n\n${marker}`, draft })
      .catch(async (error: unknown) => {
        const existing = hasFault(error, 'rejected') ? await forge.findPull(branch, base) : null;
        return existing?.state === 'open' ? existing : Promise.reject(error);
      });
    return opened(pull);
  },

  async 'pull-comment'(on, { pull, body }) {
    await postOnce(on, body, {
      list: () => on.forge.pullComments(pull),
      post: (text) => on.forge.commentOnPull(pull, text),
      canWrite: (login) => on.forge.canWrite(login),
    });
  },

  async 'gate-table'({ forge }, { pull: number, table }) {
    const pull = await forge.pull(number);
    const edited = withSummary(pull?.body ?? '', table);
    if (pull && edited !== pull.body) await forge.editPull(number, edited);
  },

  'gate-status': ({ forge }, { sha, state, description }) =>
    forge.setStatus(sha, { context: GATES_STATUS, state, description }),
  'mark-ready': ({ forge }, { pull }) => forge.markReady(pull),
  'request-reviewers': ({ forge }, { pull, logins }) => forge.requestReviewers(pull, logins),
  'delete-branch': ({ forge }, { branch }) => forge.deleteBranch(branch),

  async merge(on, write) {
    const { issue, scope } = on.context;
    const answered = (refusal: string | null, rules?: 'unmet' | 'unknown'): Performed => ({
      result: { kind: 'merge-answered', refusal, rules },
      also: [markStale(issue.id)],
    });
    if (!(await isStillWanted(on, write))) return answered(null);
    const { pull: number, sha, title } = write;
    try {
      // Its own message keeps closing keywords in the agent's commits out of a squash.
      const answer = await on.forge.merge({
        number,
        sha,
        method: scope.settings.merge_method,
        title,
        message: closes(issue.key),
      });
      if (answer.kind === 'rules-unmet') return answered(answer.message, 'unmet');
      if (answer.kind === 'rules-unknown') return answered('The forge has not said whether they are met', 'unknown');
      return answered(
        answer.kind === 'accepted' ? null : answer.kind === 'refused' ? answer.message : 'its head has moved',
      );
    } catch (error) {
      if (!isPermanent(error)) throw error;
      return answered(error.message);
    }
  },

  notify: ({ run, context }, write) => notify(run, context, write),
};

/** A merge cannot be undone, so it is sent only if nothing has happened that the workflow has not yet seen. */
async function isStillWanted({ run, context }: WriteContext, { sha, before }: WriteOf<'merge'>): Promise<boolean> {
  await refreshIssue(run, context, context.issue.number);
  const commands = await readPullCommands(run, context);
  await reloadIssue(run.ledger, context);
  const { issue, scope } = context;
  const { phase, change } = issue.workflow;
  const wanted =
    phase.name === 'merging' && change.head?.sha === sha && scope.settings.merge === 'auto' && !scope.stopped;
  return wanted && issue.dirty === 0 && commands.length === 0 && run.now <= before;
}
