// The last look before an agent gets an issue: is it still ours to take, and which text may the agent see?
import { expiryOf, isSigned, type Marked, type Note, unsigned } from '../backlog/markers.ts';
import { blockersIn } from '../backlog/references.ts';
import { rivalReservation, standingOutcome } from '../backlog/thread.ts';
import { headlessLabellings, judge, type Judgement } from '../backlog/trust.ts';
import type { Pull, RepoApi, Ticket } from '../forge/forge.ts';
import { type Case, fullName } from '../ledger/cases.ts';
import { digestOf, storeDependencies } from '../ledger/tickets.ts';
import { clip, sameName } from '../protocol/text.ts';
import type { Inspection } from '../workflow/events.ts';
import { hasBegun, hasOpenPull } from '../workflow/flow.ts';
import { inert } from '../workflow/inert.ts';
import { branchPrefix, RELEASED } from '../workflow/wording.ts';
import type { Invocation } from './invocation.ts';
import { trustedAmong } from './people.ts';
import { isFault } from './setbacks.ts';
import { stateOf } from './sighting.ts';
import type { Thread } from './thread.ts';

const BODY_LIMIT = 100_000;
const COMMENT_LIMIT = 30_000;
const COMMENTS_LIMIT = 150_000;
const MOST_LOOKED_UP = 10;

export async function inspect(
  run: Invocation,
  subject: Case,
  api: RepoApi,
  ticket: Ticket,
  thread: Thread,
): Promise<Inspection> {
  const { flow } = subject.issue;
  const answered = standingOutcome(thread.trusted, { ledger: subject.ledgerId, heard: flow.heard });
  if (answered) return { kind: 'answered', outcome: answered.outcome, comment: answered.id };
  const rival = subject.scope.force ? null : rivalReservation(thread.trusted, subject.ledgerId, run.now);
  if (rival) return { kind: 'reserved', by: rival.author, until: expiryOf(rival) };

  const pulls = hasOpenPull(flow) ? [] : await closingPulls(subject, api);
  const isTrusted = await trustedAmong(run, subject, api, [ticket.author, ...pulls.map(({ author }) => author)]);
  // People name their branches like this too, so the name alone is not enough.
  const bySluice = ({ author, body }: Pull): boolean =>
    sameName(author, subject.host.login) || (isTrusted(author) && isSigned(body));
  const own = pulls.find(
    (pull) => !pull.fromFork && pull.branch.startsWith(branchPrefix(ticket.number)) && bySluice(pull),
  );
  if (!own && pulls[0]) return { kind: 'rival-pull', number: pulls[0].number, author: pulls[0].author };

  const blocked = hasBegun(flow) ? null : await findBlockers(run, subject, api, ticket);
  if (blocked) return blocked;

  const judgement = isTrusted(ticket.author) ? null : await judgeStranger(run, subject, api, ticket, thread);
  if (judgement && !judgement.approval) return { kind: 'unapproved', why: judgement.why };
  const prose = [...thread.trusted.flatMap(conversation), ...(judgement?.covered ?? [])];
  const { number, title, url, author } = ticket;
  return {
    kind: 'clear',
    issue: {
      number,
      title: clip(title, 1000),
      url,
      author,
      body: cut(ticket.body, BODY_LIMIT),
      comments: newest(prose),
    },
    approval: judgement?.approval ?? null,
    ownPull: own ? stateOf(own) : null,
  };
}

async function closingPulls({ closers }: Case, api: RepoApi): Promise<Pull[]> {
  const read = (number: number): Promise<Pull[]> =>
    api.pull(number).then(
      (pull) => (pull.state === 'open' ? [pull] : []),
      (error: unknown) => (isFault(error, 'not-found') ? [] : Promise.reject(error)),
    );
  return (await Promise.all(closers.slice(0, MOST_LOOKED_UP).map(read))).flat();
}

/** The ledger already weighs open issues that the text names. This adds pull requests and the forge's own dependencies. */
async function findBlockers(run: Invocation, { repo }: Case, api: RepoApi, ticket: Ticket): Promise<Inspection | null> {
  const named = blockersIn(ticket.body).filter((number) => number !== ticket.number);
  const tickets = await Promise.all(named.slice(0, MOST_LOOKED_UP).map((number) => api.ticket(number)));
  const dependencies = ticket.mayBeBlocked ? await api.openBlockers(ticket.number) : [];
  const { here = [], elsewhere = [] } = Object.groupBy(dependencies, (each) =>
    sameName(each.repo, fullName(repo)) ? 'here' : 'elsewhere',
  );
  const numbers = here.map(({ number }) => number);
  if (numbers.length > 0) await run.ledger.batch(storeDependencies(repo.id, ticket.number, numbers));
  const local = new Set([...tickets.flatMap((each) => (each?.open ? [each.number] : [])), ...numbers]);
  const by = [...[...local].map((number) => `#${number}`), ...elsewhere.map((each) => `${each.repo}#${each.number}`)];
  const unwatched = elsewhere.length > 0 || tickets.some((each) => each?.open && each.isPull);
  return by.length > 0 ? { kind: 'blocked', by, unwatched } : null;
}

async function judgeStranger(
  run: Invocation,
  subject: Case,
  api: RepoApi,
  ticket: Ticket,
  thread: Thread,
): Promise<Judgement> {
  const { issue, scope } = subject;
  const { labelled, editedAt } = await api.history(ticket.number);
  const labellings = headlessLabellings(labelled, scope.settings);
  const isTrusted = await trustedAmong(
    run,
    subject,
    api,
    labellings.map(({ by }) => by),
  );
  const digest = await digestOf(ticket);
  return judge({
    digest,
    text: { ...ticket, editedAt, sightedAt: digest === issue.digest ? issue.sightedAt : ticket.updatedAt },
    known: issue.flow.approval,
    labelledAt: labellings.filter(({ by }) => isTrusted(by)).map(({ at }) => at),
    ...thread,
  });
}

/** People's replies make sense only beside the outcomes and questions that they answer. */
function conversation(note: Marked): Note[] {
  if (note.kind === 'prose') return [note];
  const asks = note.kind === 'outcome' || (note.kind === 'notice' && !note.body.startsWith(RELEASED));
  return asks ? [{ ...note, author: 'an earlier agent', body: inert(unsigned(note.body)) }] : [];
}

const cut = (text: string, limit: number): string =>
  text.length <= limit ? text : `${clip(text, limit)}\n[Sluice cut ${text.length - limit} characters here.]`;

/** As many of the latest comments as fit, oldest first. */
function newest(notes: Note[]): { author: string; body: string }[] {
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
