// Each scope's spend and progress per UTC day.
import { type SQL, sql } from 'drizzle-orm';
import type { Write } from '../workflow/writes.ts';
import { shares, type Spending } from './budgets.ts';
import { dayOf, type Guard, type Ledger } from './ledger.ts';
import { days } from './schema.ts';

const backlogOf = (scope: string): SQL => sql`(
  SELECT coalesce(sum(issues), 0) FROM repos JOIN tallies ON tallies.repo_id = repos.id
  WHERE repos.scope = ${scope} AND repos.listed AND tallies.open AND tallies.lane = 'headless' AND tallies.state != 'done')`;

/** Adds to the day's finished issues and notes the backlog. With nothing new it writes nothing. */
export function addToDay(scope: string, now: number, { done = 0 } = {}): SQL {
  return sql`INSERT INTO days (scope, day, done, backlog) VALUES (${scope}, ${dayOf(now)}, ${done}, ${backlogOf(scope)})
    ON CONFLICT DO UPDATE SET done = done + excluded.done, backlog = excluded.backlog
    WHERE excluded.done > 0 OR backlog != excluded.backlog`;
}

const itsRow = (scope: string, now: number): SQL => sql`scope = ${scope} AND day = ${dayOf(now)}`;

/** Makes sure that the day has its row. */
const openDay = (scope: string, now: number): SQL => sql`INSERT INTO days (scope, day, backlog)
  SELECT ${scope}, ${dayOf(now)}, ${backlogOf(scope)} WHERE NOT EXISTS (SELECT 1 FROM days WHERE ${itsRow(scope, now)})`;

/** Adds a job's spending to the day, if the guard holds. */
export function chargeDay(scope: string, now: number, spending: Spending, guard: Guard): SQL[] {
  const { usd, tokens, costIsEstimate, costIsPartial } = spending;
  if (usd === 0 && tokens === 0 && !costIsPartial) return [];
  return [
    openDay(scope, now),
    sql`UPDATE days SET usd = usd + ${usd}, tokens = tokens + ${tokens},
        shared_usd = shared_usd + iif(${shares('usd')}, ${usd}, 0),
        shared_tokens = shared_tokens + iif(${shares('tokens')}, ${tokens}, 0),
        cost_is_estimate = cost_is_estimate OR ${Number(costIsEstimate)},
        cost_is_partial = cost_is_partial OR ${Number(costIsPartial)}
      FROM scopes WHERE scopes.name = ${scope} AND ${itsRow(scope, now)} AND ${guard}`,
  ];
}

/** Puts `write` in the issue's outbox, unless the scope has already done so today. True if it did. */
export async function announceBudgetOnce(
  ledger: Ledger,
  scope: string,
  issue: number,
  write: Write,
  now: number,
): Promise<boolean> {
  const unannounced = sql`${itsRow(scope, now)} AND NOT budget_hit`;
  const [, queued = []] = await ledger.batch([
    // Other scopes may have used the budget before this one did anything today.
    openDay(scope, now),
    sql`INSERT INTO outbox (issue_id, marker, write) SELECT ${issue}, '', ${JSON.stringify(write)} FROM days WHERE ${unannounced} RETURNING id`,
    sql`UPDATE days SET budget_hit = 1 WHERE ${unannounced}`,
  ]);
  return queued.length > 0;
}

export function readDays(
  { db }: Ledger,
  scope: string | undefined,
  from: number,
): Promise<(typeof days.$inferSelect)[]> {
  const which = scope ? sql`scope = ${scope}` : sql`scope IN (SELECT name FROM scopes WHERE active)`;
  return db
    .select()
    .from(days)
    .where(sql`${which} AND day >= ${dayOf(from)}`)
    .orderBy(days.day);
}
