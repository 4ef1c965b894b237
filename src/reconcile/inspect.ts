// The last look before an agent gets an issue: is it still ours to take, and which text may the agent see?
import type { Comment, TrackerIssue } from '../backlog/issue.ts';
import { expiryOf, isSigned, type Marked, unsigned } from '../backlog/markers.ts';
import { rivalReservation, standingOutcome } from '../backlog/thread.ts';
import { headlessLabellings, judge, type Judgement } from '../backlog/trust.ts';
import { visibleCharacters, visibleText } from '../backlog/visible.ts';
import type { Pull } from '../forge/forge.ts';
import type { IssueContext } from '../ledger/context.ts';
import { clip, sameName } from '../protocol/text.ts';
import type { Invocation } from '../runtime/invocation.ts';
import type { Thread } from '../sync/comments.ts';
import { onlyTrusted, trustedAmong } from '../sync/people.ts';
import { digestOf } from '../sync/store.ts';
import type { Inspection } from '../workflow/events.ts';
import { sanitize } from '../workflow/sanitize.ts';
import { hasBegun, openPullOf } from '../workflow/selectors.ts';
import { branchPrefix, RELEASED } from '../workflow/wording.ts';
import { PullState } from '../workflow/writes.ts';
import { findBlockers } from './blockers.ts';

const BODY_LIMIT = 100_000;
const COMMENT_LIMIT = 30_000;
const COMMENTS_LIMIT = 150_000;
const MOST_LOOKED_UP = 10;

export async function inspect(
  run: Invocation,
  context: IssueContext,
  issue: TrackerIssue,
  thread: Thread,
): Promise<Inspection> {
  const { workflow, key } = context.issue;
  const answered = standingOutcome(thread.trusted, { ledger: context.ledgerId, ...workflow });
  if (answered) return { kind: 'answered', outcome: answered.outcome, comment: answered.id };
  const rival = context.scope.force ? null : rivalReservation(thread.trusted, context.ledgerId, run.now);
  if (rival) return { kind: 'reserved', by: rival.author, until: expiryOf(rival) };

  const pulls = openPullOf(workflow.change) ? [] : await readClosingPulls(run, context);
  const own = await findOwnPull(
    run,
    context,
    pulls.filter(({ fromFork, branch }) => !fromFork && branch.startsWith(branchPrefix(key))),
  );
  if (!own && pulls[0]) return { kind: 'other-pull', pull: pulls[0].number, by: pulls[0].author };

  const blocked = hasBegun(workflow) ? null : await findBlockers(run, context, issue);
  if (blocked) return blocked;

  const isTrusted = await trustedAmong(run, context, run.tracker(context), [issue.author]);
  const judgement = isTrusted(issue.author) ? null : await judgeStranger(run, context, issue, thread);
  if (judgement && !judgement.approval) return { kind: 'unapproved', why: judgement.why };
  const covered = judgement?.covered.map((note) => shown(note, false)) ?? [];
  const prose = [...thread.trusted.flatMap(conversation), ...covered].filter(({ body }) => body.trim() !== '');
  const { number, title, url, author } = issue;
  return {
    kind: 'clear',
    issue: {
      number,
      title: clip(visibleCharacters(title), 1000),
      url,
      author,
      body: cut(visibleText(issue.body, { trusted: isTrusted(author) }), BODY_LIMIT),
      comments: newest(prose),
    },
    approval: judgement?.approval ?? null,
    ownPull: own ? PullState.parse(own) : null,
  };
}

async function readClosingPulls(run: Invocation, context: IssueContext): Promise<Pull[]> {
  const forge = run.forgeRepo(context);
  const pulls = await Promise.all(context.closingPulls.slice(0, MOST_LOOKED_UP).map((number) => forge.pull(number)));
  return pulls.flatMap((pull) => (pull?.state === 'open' ? [pull] : []));
}

/** People name their branches as Sluice does, so it must also be by Sluice's account, or signed and by a trusted one. */
async function findOwnPull(run: Invocation, context: IssueContext, pulls: Pull[]): Promise<Pull | undefined> {
  const candidates = pulls.filter(({ author, body }) => sameName(author, context.host.login) || isSigned(body));
  return (await onlyTrusted(run, context, run.forgeRepo(context), candidates))[0];
}

async function judgeStranger(
  run: Invocation,
  context: IssueContext,
  issue: TrackerIssue,
  thread: Thread,
): Promise<Judgement> {
  const tracker = run.tracker(context);
  const stored = context.issue;
  const { labelled, editedAt } = await tracker.history(issue.number);
  const labellings = headlessLabellings(labelled, context.scope.settings);
  const isTrusted = await trustedAmong(
    run,
    context,
    tracker,
    labellings.map(({ by }) => by),
  );
  const digest = await digestOf(issue);
  return judge({
    digest,
    text: { ...issue, editedAt, textSeenAt: digest === stored.digest ? stored.textSeenAt : issue.updatedAt },
    known: stored.workflow.approval,
    labelledAt: labellings.filter(({ by }) => isTrusted(by)).map(({ at }) => at),
    ...thread,
  });
}

const shown = (note: Comment, trusted: boolean): Comment => ({ ...note, body: visibleText(note.body, { trusted }) });

/** People's replies make sense only beside the outcomes and questions that they answer. */
function conversation(note: Marked): Comment[] {
  if (note.kind === 'prose') return [shown(note, true)];
  const asks = note.kind === 'outcome' || (note.kind === 'notice' && !note.body.startsWith(RELEASED));
  if (!asks) return [];
  return [{ ...note, author: 'an earlier agent', body: sanitize(visibleText(unsigned(note.body), { trusted: true })) }];
}

const cut = (text: string, limit: number): string =>
  text.length <= limit ? text : `${clip(text, limit)}\n[Sluice cut ${text.length - limit} characters here.]`;

/** As many of the latest comments as fit, oldest first. */
function newest(notes: Comment[]): { author: string; body: string }[] {
  let room = COMMENTS_LIMIT;
  const kept = notes
    .toSorted((a, b) => b.id - a.id)
    .map(({ author, body }) => ({ author, body: cut(body, COMMENT_LIMIT) }))
    .filter(({ author, body }) => (room -= author.length + body.length) >= 0);
  const dropped = notes.length - kept.length;
  return [
    ...(dropped > 0 ? [{ author: 'sluice', body: `[Sluice left out ${dropped} earlier comments.]` }] : []),
    ...kept.reverse(),
  ];
}
