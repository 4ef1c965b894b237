// Each scope's spend and progress per UTC day.
import { type SQL, sql } from 'drizzle-orm';
import type { Write } from '../workflow/writes.ts';
import { dayOf, type Ledger } from './ledger.ts';
import { days } from './schema.ts';

const backlogOf = (scope: string): SQL => sql`(
  SELECT coalesce(sum(issues), 0) FROM repos JOIN tallies ON tallies.repo_id = repos.id
  WHERE repos.scope = ${scope} AND repos.listed AND tallies.open AND tallies.lane = 'headless' AND tallies.state != 'done')`;

/** Adds to the day's totals and notes the backlog. With nothing new it writes nothing. */
export function addToDay(scope: string, now: number, { usd = 0, tokens = 0, done = 0 } = {}, when: SQL = sql`1`): SQL {
  return sql`INSERT INTO days (scope, day, usd, tokens, done, backlog)
    SELECT ${scope}, ${dayOf(now)}, ${usd}, ${tokens}, ${done}, ${backlogOf(scope)} WHERE ${when}
    ON CONFLICT DO UPDATE SET
      usd = usd + excluded.usd, tokens = tokens + excluded.tokens, done = done + excluded.done, backlog = excluded.backlog
    WHERE excluded.usd + excluded.tokens + excluded.done > 0 OR backlog != excluded.backlog`;
}

const COLUMNS = { usd: ['usd', 'budget_usd'], tokens: ['tokens', 'token_budget'] } as const;

/** What the scope in the query has spent today, in jobs that have ended. */
export const spentToday = (unit: 'usd' | 'tokens', now: number): SQL<number> =>
  sql`coalesce((SELECT ${sql.raw(unit)} FROM days WHERE days.scope = scopes.name AND day = ${dayOf(now)}), 0)`;

/** What its started jobs may yet cost: a running one its whole ceiling, a finishing one what it used. */
function reserved(unit: 'usd' | 'tokens'): SQL<number> {
  const [used, ceiling] = COLUMNS[unit];
  return sql`(SELECT total(${sql.raw(`iif(state = 'running', max(${used}, ${ceiling}), ${used})`)}) FROM jobs started
    WHERE started.ended_at IS NULL AND started.state IN ('running', 'finishing') AND started.scope = scopes.name)`;
}

/** What the scope in the query has left today, once its started jobs are counted. */
export function leftToday(unit: 'usd' | 'tokens', now: number): SQL<number> {
  const setting = unit === 'usd' ? 'daily_budget_usd' : 'daily_token_budget';
  return sql`((scopes.settings ->> ${setting}) - ${spentToday(unit, now)} - ${reserved(unit)})`;
}

/** Puts `write` in the issue's outbox, unless the scope has already done so today. True if it did. */
export async function announceBudgetOnce(
  ledger: Ledger,
  scope: string,
  issue: number,
  write: Write,
  now: number,
): Promise<boolean> {
  const unannounced = sql`scope = ${scope} AND day = ${dayOf(now)} AND NOT budget_hit`;
  const [queued = []] = await ledger.batch([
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
