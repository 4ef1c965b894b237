// Looks up an issue's blockers on the tracker. The ledger has already weighed the open issues of its own repository that
// its text names. This adds pull requests, other repositories, the tracker's own links, and names that lead nowhere.
import type { NamedBlocker } from '../backlog/blockers.ts';
import type { TrackerIssue } from '../backlog/issue.ts';
import { type IssueContext, loadIssue } from '../ledger/context.ts';
import { knownClosed, replaceDependencies } from '../ledger/sync.ts';
import type { ReasonOf } from '../protocol/reasons.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { blockersOf } from '../sync/store.ts';
import type { Blocker } from '../tracker/tracker.ts';
import type { Inspection } from '../workflow/events.ts';

/** Each costs a request, and one invocation has only so many. */
const MOST_LOOKED_UP = 15;
const MOST_NAMED_IN_REASON = 5;

type Why = ReasonOf<'blocker-unknown'>['why'];
type OnHost = Extract<NamedBlocker, { kind: 'issue' }>;

const nameOf = (blocker: NamedBlocker): string =>
  blocker.kind === 'issue' ? `${blocker.repo ?? ''}#${blocker.number}` : blocker.text;

/** A ticked box is a person's word that it is done, which counts where the tracker cannot be asked. */
function unknown(why: Why, blockers: NamedBlocker[], most = MOST_NAMED_IN_REASON): Inspection | null {
  const names = blockers.filter(({ ticked }) => !ticked).map(nameOf);
  return names.length > 0 ? { kind: 'blocker-unknown', why, names: names.slice(0, most) } : null;
}

/** When there are too many, the ledger answers for those that it saw close, and the ticked ones go last. */
async function worthLookingUp(run: Invocation, context: IssueContext, named: OnHost[]): Promise<OnHost[]> {
  if (named.length <= MOST_LOOKED_UP) return named;
  const own = named.flatMap(({ repo, number }) => (repo ? [] : number));
  const closed = await knownClosed(run.ledger, context, own);
  return named
    .filter(({ repo, number }) => repo || !closed.has(number))
    .toSorted((a, b) => Number(a.ticked) - Number(b.ticked));
}

/** As links, they wake the issue when one closes, and count towards a cycle. */
async function watch(run: Invocation, context: IssueContext, blockers: Blocker[]): Promise<void> {
  if (blockers.length === 0 && !context.hasDependencies) return;
  const numbers = blockers.flatMap(({ number }) => number ?? []);
  const keys = blockers.flatMap(({ number, key }) => (number === null ? key : []));
  await run.ledger.batch(replaceDependencies(context, numbers, keys));
  context.blockerLinks = (await loadIssue(run.ledger, context.issue.id)).blockerLinks;
}

/** Null if nothing blocks it. */
export async function findBlockers(
  run: Invocation,
  context: IssueContext,
  issue: TrackerIssue,
): Promise<Inspection | null> {
  const tracker = run.tracker(context);
  const named = blockersOf(context, issue);
  const ofKind = <Kind extends NamedBlocker['kind']>(kind: Kind): (NamedBlocker & { kind: Kind })[] =>
    named.filter((blocker): blocker is NamedBlocker & { kind: Kind } => blocker.kind === kind);
  const wanted = await worthLookingUp(run, context, ofKind('issue'));
  const found = await Promise.all(
    wanted.slice(0, MOST_LOOKED_UP).map(({ repo, number }) => tracker.lookUp(repo, number)),
  );
  const dependencies = issue.mayBeBlocked ? await tracker.openDependencies(issue.number) : [];
  const open = [...found.flatMap((each) => (each?.open ? each : [])), ...dependencies];
  await watch(run, context, open);

  // What needs a person is said first, so that they can mend it while the others are still open.
  const missing = wanted.filter((_, at) => found[at] === null);
  const needsPerson =
    unknown('not-found', missing) ??
    unknown('elsewhere', ofKind('elsewhere')) ??
    unknown('too-many', wanted.slice(MOST_LOOKED_UP), 1) ??
    unknown('too-long', ofKind('too-long'));
  if (needsPerson || open.length === 0) return needsPerson;
  return {
    kind: 'blocked',
    by: [...new Set(open.map(({ key }) => key))],
    unwatched: open.some(({ number }) => number === null),
  };
}
