// The daily budgets. For dollars and for tokens, a scope draws on its own if it sets one, and else on the shared one.
import { type SQL, sql } from 'drizzle-orm';
import { SHARED_DAILY_BUDGET } from '../protocol/settings.ts';
import type { ScopeView } from '../protocol/views.ts';
import { dayOf, fromJson } from './ledger.ts';

export type Unit = keyof typeof SHARED_DAILY_BUDGET;

export interface DailyBudget {
  /** By jobs that ended today, in every scope that draws on it. */
  spent: number;
  /** What remains once their started jobs are counted too: a running one at its ceiling, a finishing one at what it used. */
  left: number;
  /** How many of those are running, and so may yet give some back. */
  running: number;
}
export type DailyBudgets = Record<Unit, DailyBudget>;

const NAMES = {
  usd: { setting: 'daily_budget_usd', ceiling: 'budget_usd' },
  tokens: { setting: 'daily_token_budget', ceiling: 'token_budget' },
};

/** Of the row of `scopes` that goes by this alias. NULL if it shares. */
const ownLimit = (unit: Unit, alias: string): SQL => sql.raw(`(${alias}.settings ->> '${NAMES[unit].setting}')`);
export const shares = (unit: Unit, alias = 'scopes'): SQL => sql`${ownLimit(unit, alias)} IS NULL`;

/** The scope in the query, under its name and its earlier ones. */
const ITS_NAMES = sql`(SELECT scopes.name UNION ALL SELECT name FROM scopes earlier WHERE earlier.successor = scopes.name)`;
const itsDay = (now: number): SQL => sql`days WHERE days.scope IN ${ITS_NAMES} AND day = ${dayOf(now)}`;

/** A scope that has left the config still counts, and one that has set its own budget since leaves what it drew. */
function spent(unit: Unit, now: number): SQL {
  const [all, drawn] = [sql.raw(`days.${unit}`), sql.raw(`days.shared_${unit}`)];
  return sql`iif(${shares(unit)},
    (SELECT total(iif(${shares(unit, 'payer')}, ${all}, ${drawn}))
      FROM scopes payer CROSS JOIN days ON days.scope = payer.name AND day = ${dayOf(now)}),
    (SELECT total(${all}) FROM ${itsDay(now)}))`;
}

/** The live jobs, as `started`, that draw on the same budget as the scope in the query. */
const startedJobs = (unit: Unit): SQL => sql`jobs started
  WHERE started.ended_at IS NULL AND started.state IN ('running', 'finishing') AND iif(${shares(unit)},
    started.scope IN (SELECT name FROM scopes payer WHERE ${shares(unit, 'payer')}), started.scope IN ${ITS_NAMES})`;

/** For a query on `startedJobs`. */
function unreserved(unit: Unit): SQL {
  const reserved = sql.raw(`iif(state = 'running', max(${unit}, ${NAMES[unit].ceiling}), ${unit})`);
  return sql`coalesce(${ownLimit(unit, 'scopes')}, ${SHARED_DAILY_BUDGET[unit]}) - total(${reserved})`;
}

/** `DailyBudget.left`, for a guard. */
export const leftToday = (unit: Unit, now: number): SQL =>
  sql`(SELECT ${unreserved(unit)} - ${spent(unit, now)} FROM ${startedJobs(unit)})`;

/** The budgets that the scope in the query draws on. */
export function dailyBudgets(now: number): Record<Unit, SQL<DailyBudget>> {
  const budget = (unit: Unit): SQL<DailyBudget> =>
    sql`(SELECT json_array(${spent(unit, now)}, ${unreserved(unit)}, total(state = 'running')) FROM ${startedJobs(unit)})`.mapWith(
      (text: string): DailyBudget => {
        const [used, free, running] = JSON.parse(text) as [number, number, number];
        return { spent: used, left: free - used, running };
      },
    );
  return { usd: budget('usd'), tokens: budget('tokens') };
}

export type Spending = Pick<ScopeView['today'], Unit | 'costIsEstimate' | 'costIsPartial'>;

/** What the scope in the query has spent today itself, in jobs that have ended. */
export function spentToday(now: number): SQL<Spending> {
  const any = (flag: string): SQL => sql.raw(`json(iif(max(${flag}), 'true', 'false'))`);
  return fromJson(sql`(SELECT json_object('usd', total(usd), 'tokens', total(tokens),
    'costIsEstimate', ${any('cost_is_estimate')}, 'costIsPartial', ${any('cost_is_partial')}) FROM ${itsDay(now)})`);
}
