// Each kind of write, done so that doing it again changes nothing.
import { type SQL, sql } from 'drizzle-orm';
import { modeOf, namesFor, tierOf } from '../backlog/lanes.ts';
import { signature } from '../backlog/markers.ts';
import type { Comment, Pull, RepoApi } from '../forge/forge.ts';
import { type Case, loadCase } from '../ledger/cases.ts';
import type { LeasedWrite } from '../ledger/chores.ts';
import { baseOf } from '../ledger/specs.ts';
import { GATES_STATUS, NEEDS_APPROVAL_LABEL } from '../protocol/labels.ts';
import { sameName } from '../protocol/text.ts';
import type { Event } from '../workflow/events.ts';
import { withGateTable } from '../workflow/wording.ts';
import type { Write, WriteOf } from '../workflow/writes.ts';
import { apply } from './apply.ts';
import type { Invocation } from './invocation.ts';
import { notify } from './notify.ts';
import { trustedAmong } from './people.ts';
import { isFault } from './setbacks.ts';
import { lookAtPull, stateOf } from './sighting.ts';
import { refreshTicket } from './sync.ts';
import { heed, readThread } from './thread.ts';

interface Errand {
  run: Invocation;
  subject: Case;
  api: RepoApi;
  /** The hidden marker of this write. */
  signed: string;
  /** An earlier try may have reached the forge. */
  again: boolean;
}

/** What the ledger must learn, in the batch that removes the write. */
type Aftermath = { event?: Event; also?: SQL[] } | void;

export function perform(run: Invocation, subject: Case, row: LeasedWrite): Promise<Aftermath> {
  const errand = {
    run,
    subject,
    api: run.api(subject),
    signed: signature(subject.ledgerId, row.marker),
    again: row.tries > 1,
  };
  const act = ACTS[row.write.kind] as (errand: Errand, write: Write) => Promise<Aftermath>;
  return act(errand, row.write);
}

const readAgain = ({ issue }: Case): SQL => sql`UPDATE issues SET stale = 1, dirty = dirty + 1 WHERE id = ${issue.id}`;

async function post({ api, subject, signed, again }: Errand, on: number, body: string): Promise<Comment> {
  const isOurs = (comment: Comment): boolean =>
    sameName(comment.author, subject.host.login) && comment.body.includes(signed);
  const earlier = again ? (await api.comments(on)).find(isOurs) : undefined;
  return earlier ?? api.comment(on, `${body}\n\n${signed}`);
}

const ACTS: { [Kind in Write['kind']]: (errand: Errand, write: WriteOf<Kind>) => Promise<Aftermath> } = {
  async comment(errand, { on, body }) {
    await post(errand, on, body);
  },

  async reserve(errand, { body }) {
    const { issue } = errand.subject;
    const { id } = await post(errand, issue.number, body);
    // The thread is read once more, in case someone else reserved it a moment earlier.
    return {
      also: [
        sql`UPDATE issues SET reservation_comment = ${id}, comments = max(comments, 1), dirty = dirty + 1 WHERE id = ${issue.id}`,
      ],
    };
  },

  async 'edit-reservation'({ api, subject, signed }, { body }) {
    const id = subject.issue.reservationComment;
    if (id !== null) await api.editComment(id, `${body}\n\n${signed}`);
  },

  async 'add-labels'({ api, subject }, { names }) {
    await api.addLabels(subject.issue.number, names);
    return { event: { kind: 'labelled', names }, also: [readAgain(subject)] };
  },

  async 'remove-labels'({ api, subject }, { names }) {
    await api.removeLabels(subject.issue.number, names);
    return { also: [readAgain(subject)] };
  },

  async triage({ run, api, subject }, { tier, mode }) {
    const ticket = await api.ticket(subject.issue.number);
    const remap = subject.scope.settings.labels;
    if (!ticket?.open) return { also: [readAgain(subject)] };
    const missing = [...(modeOf(ticket.labels, remap) ? [] : [mode]), ...(tierOf(ticket.labels, remap) ? [] : [tier])];
    const isTrusted = await trustedAmong(run, subject, api, [ticket.author]);
    const names = missing.flatMap((meaning) =>
      meaning === 'headless' && !isTrusted(ticket.author) ? NEEDS_APPROVAL_LABEL : namesFor(meaning, remap).slice(0, 1),
    );
    if (names.length > 0) await api.addLabels(ticket.number, names);
    return { also: [readAgain(subject)] };
  },

  async 'close-issue'({ api, subject }) {
    await api.closeIssue(subject.issue.number);
    return { also: [readAgain(subject)] };
  },

  async 'open-pull'({ api, subject, signed, again }, { branch, title, body, draft }) {
    const base = baseOf(subject);
    const { forkedFrom } = subject.issue.flow;
    const baseChecks = forkedFrom ? await api.checks(forkedFrom).catch(() => []) : [];
    const opened = (pull: Pull): Aftermath => ({
      event: { kind: 'pull-opened', pull: stateOf(pull), baseHasChecks: baseChecks.length > 0 },
    });

    const earlier = again ? await api.findPull(branch, base) : null;
    if (earlier && (earlier.state === 'open' || earlier.body.includes(signed))) return opened(earlier);
    if (subject.issue.state !== 'dispatched') return undefined;

    const pull = await api
      .openPull({ branch, base, title, body: `${body}\n\n${signed}`, draft })
      .catch(async (error: unknown) => {
        const existing = isFault(error, 'rejected') ? await api.findPull(branch, base) : null;
        return existing?.state === 'open' ? existing : Promise.reject(error);
      });
    return opened(pull);
  },

  async 'gate-table'({ api }, { pull, table }) {
    const { body } = await api.pull(pull);
    const edited = withGateTable(body, table);
    if (edited !== body) await api.editPull(pull, edited);
  },

  'gate-status': ({ api }, { sha, state, description }) =>
    api.setStatus(sha, { context: GATES_STATUS, state, description }),
  'mark-ready': ({ api }, { pull }) => api.markReady(pull),
  'request-reviewers': ({ api }, { pull, logins }) => api.requestReviewers(pull, logins),
  'delete-branch': ({ api }, { branch }) => api.deleteBranch(branch),

  async merge({ run, api, subject }, { pull: number, sha, title, before }) {
    // A person may have cancelled, closed or relabelled it since the last refresh.
    await refreshTicket(run, subject, subject.issue.number);
    Object.assign(subject, await loadCase(run.ledger, subject.issue.id));
    if (subject.issue.open) await heed(run, subject, api, await readThread(run, subject, api));
    await apply(run, subject, { kind: 'reviewed' });

    const { issue, scope } = subject;
    const { watch, head, settled } = issue.flow;
    const stillWanted = watch?.merging && head === sha && !settled && scope.settings.merge === 'auto' && !scope.stopped;
    if (!stillWanted || run.now > before) return { event: { kind: 'merge-answered', refusal: null } };

    // Its own message keeps closing keywords in the agent's commits out of a squash.
    const message = `Closes #${issue.number}`;
    const answer = await api.merge({ number, sha, method: scope.settings.merge_method, title, message });
    await lookAtPull(run, subject, api);
    const refusal = {
      accepted: null,
      'head-moved': 'its head has moved',
      refused: 'message' in answer ? answer.message : null,
    }[answer.kind];
    return { event: { kind: 'merge-answered', refusal }, also: refusal === null ? [readAgain(subject)] : [] };
  },

  notify: ({ run, subject }, write) => notify(run, subject, write),
};
