// Whether a leased job may start.
import { type SQL, sql } from 'drizzle-orm';
import { HEARTBEAT_MS } from '../protocol/job.ts';
import { pledged, spentToday } from './days.ts';
import { type Held, holds, others, outranks, sameScope, startable, withSite } from './leases.ts';

/** A refused runner asks again at least once a heartbeat. */
const ASKING_MS = 1.5 * HEARTBEAT_MS;
/** Sums of dollars are not exact. */
const ROUNDING = 1e-6;

export interface Ceiling {
  usd: number;
  tokens: number;
}

/** What the scope in the query has left today, once its started jobs are counted. */
export const leftToday = (unit: 'usd' | 'tokens', now: number): SQL<number> => {
  const setting = unit === 'usd' ? 'daily_budget_usd' : 'daily_token_budget';
  return sql`((scopes.settings ->> ${setting}) - ${spentToday(unit, now)} - ${pledged(unit)})`;
};

/** Checked inside the batch that starts the job, so two starts cannot both take the last slot or the last dollar. */
export function hasSlot(held: Held, behind: number, ceiling: Ceiling, now: number): SQL {
  // A better job that only its own stage's cap holds back has no claim on this slot.
  const askingFirst = sql`${sameScope} AND ${outranks} AND other.runner_id != jobs.runner_id
    AND other.asked_at > ${now - ASKING_MS} AND (other.stage = jobs.stage OR other.stage_cap >= scopes.max_parallel)`;
  return sql`EXISTS (SELECT 1 FROM jobs ${withSite}
    WHERE ${holds(held)} AND jobs.state = 'leased' AND ${startable}
      AND NOT EXISTS (SELECT 1 FROM issues WHERE issues.id = jobs.issue_id AND issues.dirty > 0)
      AND ${others('running', sameScope)} + ${others('leased', askingFirst)} + ${behind} < scopes.max_parallel
      AND ${others('running', sql`${sameScope} AND other.stage = jobs.stage`)} < jobs.stage_cap
      AND ${leftToday('usd', now)} >= ${ceiling.usd - ROUNDING} AND ${leftToday('tokens', now)} >= ${ceiling.tokens})`;
}
