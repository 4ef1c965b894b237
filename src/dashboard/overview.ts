// What the overview says: what needs a person, what landed and what it cost.
import type { Invocation } from '../runtime/invocation.ts';
import { DAY } from '../protocol/duration.ts';
import type { IssueView, ScopeView } from '../protocol/views.ts';
import { PARKED } from '../protocol/vocabulary.ts';
import { awaitsReview, sum } from './format.ts';
import { read } from './operations.ts';
import { type Day, series } from './series.ts';

const ROWS = 6;
/** Issues that have no tally are counted up to this. */
const MOST_COUNTED = 50;

export interface Count {
  count: number;
  /** There may be more than were counted. */
  orMore: boolean;
}

export interface Overview {
  scope: string | undefined;
  scopes: ScopeView[];
  needs: Count & { rows: IssueView[]; parked: number };
  /** Counts the last 24 hours. The rows may be older. */
  landed: Count & { rows: IssueView[]; merged: number; toReview: number };
  days: Day[];
}

/** `status` spends whatever queries the invocation has left on its many scopes, so it must be read last. */
export async function readScopes(run: Invocation, scope?: string): Promise<ScopeView[]> {
  return (await read(run, 'status', { scope })).scopes;
}

export async function readOverview(run: Invocation, scope: string | undefined): Promise<Overview> {
  const [questions, done, { days }, ...parkedLists] = await Promise.all([
    readQuestions(run, scope),
    read(run, 'issues', { scope, state: 'done', order: 'recent', limit: MOST_COUNTED }),
    read(run, 'days', { scope }),
    ...PARKED.map((state) => read(run, 'issues', { scope, state, limit: ROWS })),
  ]);
  const scopes = await readScopes(run, scope);

  const parked = sum(scopes, ({ states }) => sum(PARKED, (state) => states[state]));
  const waiting = [...questions.issues, ...parkedLists.flatMap(({ issues }) => issues)];
  const lately = done.issues.filter(({ changedAt }) => changedAt > run.now - DAY);
  return {
    scope,
    scopes,
    needs: {
      count: parked + questions.issues.length,
      orMore: questions.more,
      parked,
      rows: waiting.toSorted(mostPressing).slice(0, ROWS),
    },
    landed: {
      count: lately.length,
      orMore: done.more && lately.length === done.issues.length,
      merged: lately.filter(({ merged }) => merged).length,
      toReview: lately.filter(awaitsReview).length,
      rows: done.issues.slice(0, ROWS),
    },
    days: series(days, run.now),
  };
}

/** The most that these scopes can spend today. The shared budget counts once, less what other scopes have drawn. */
export function budgetOf(scopes: Pick<ScopeView, 'today'>[]): number {
  const days = scopes.map(({ today }) => today);
  const own = sum(days, ({ sharedUsd, budgetUsd }) => (sharedUsd === null ? budgetUsd : 0));
  const sharing = days.filter(({ sharedUsd }) => sharedUsd !== null);
  const [shared] = sharing;
  if (!shared) return own;
  const byOthers = Math.max((shared.sharedUsd ?? 0) - sum(sharing, ({ usd }) => usd), 0);
  return own + Math.max(shared.budgetUsd - byOthers, 0);
}

/** Surfaced issues on which the workflow waits for a decision. The interactive lane is surfaced too, and asks nothing. */
async function readQuestions(run: Invocation, scope?: string): Promise<{ issues: IssueView[]; more: boolean }> {
  const query = { scope, state: 'surfaced', limit: MOST_COUNTED } as const;
  const ranked = await read(run, 'issues', query);
  // `recent` leaves out a long interactive lane, which the workflow never touched, but it reads more rows.
  const { issues, more } = ranked.more ? await read(run, 'issues', { ...query, order: 'recent' }) : ranked;
  return {
    issues: issues.filter(({ open, lane, needsApproval }) => open && (needsApproval || lane !== 'interactive')),
    more,
  };
}

const mostPressing = (a: IssueView, b: IssueView): number =>
  (a.tier ?? 'P5').localeCompare(b.tier ?? 'P5') || b.changedAt - a.changedAt;
