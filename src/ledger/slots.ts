// Starting a leased job.
import { and, eq, type SQL, sql } from 'drizzle-orm';
import { HEARTBEAT_MS, LEASE_MS, type StartHold } from '../protocol/job.ts';
import type { Prices } from '../protocol/prices.ts';
import type { Settings } from '../protocol/settings.ts';
import { type DailyBudgets, dailyBudgets, leftToday } from './budgets.ts';
import { holds, type LeaseRef, others, outranks, sameScope, startable, withScopeAndRepo } from './leases.ts';
import type { Guard, Ledger, Statement } from './ledger.ts';
import { type JobRow, jobs, scopes } from './schema.ts';

/** A refused runner asks again at least once a heartbeat. */
const ASKING_MS = 1.5 * HEARTBEAT_MS;
/** Sums of dollars are not exact. */
const ROUNDING = 1e-6;

export interface Ceiling {
  usd: number;
  tokens: number;
  /** The day's budget cut it short of the job's own. */
  cappedByDailyBudget: boolean;
}

export interface StartRequest {
  lease: LeaseRef;
  /** How many better jobs its runner is still preparing. Each keeps a slot. */
  behind: number;
  job: JobRow;
  ceiling: Ceiling;
  now: number;
}

export function readLeasedJob(
  { db }: Ledger,
  lease: LeaseRef,
  now: number,
): Promise<{ job: JobRow; settings: Settings; prices: Prices; today: DailyBudgets } | undefined> {
  return db
    .select({ job: jobs, settings: scopes.settings, prices: scopes.prices, today: dailyBudgets(now) })
    .from(jobs)
    .innerJoin(scopes, eq(scopes.name, jobs.scope))
    .where(holds(lease))
    .get();
}

/** The first hold that applies, or NULL. It is SQL so that the batch that starts the job can check it. */
function startHold({ lease, behind, job, ceiling, now }: StartRequest): SQL<StartHold | null> {
  // A better job that only its own stage's cap holds back has no claim on this slot.
  const askingFirst = sql`${sameScope} AND ${outranks} AND other.runner_id != jobs.runner_id
    AND other.asked_at > ${now - ASKING_MS} AND (other.stage = jobs.stage OR other.stage_cap >= scopes.max_parallel)`;
  const conditions: Record<StartHold, SQL> = {
    stopped: sql`jobs.state != 'leased' OR NOT (${startable})`,
    // The permit must carry the latest text, which may have been replaced since `job` was read.
    rereading: sql`jobs.prompt_context IS NOT ${JSON.stringify(job.promptContext)}
      OR EXISTS (SELECT 1 FROM issues WHERE issues.id = jobs.issue_id AND issues.dirty > 0)`,
    'max-parallel': sql`${others('running', sameScope)} + ${others('leased', askingFirst)} + ${behind} >= scopes.max_parallel`,
    'stage-cap': sql`${others('running', sql`${sameScope} AND other.stage = jobs.stage`)} >= jobs.stage_cap`,
    budget: sql`jobs.kind != 'publish'
      AND (${leftToday('usd', now)} < ${ceiling.usd - ROUNDING} OR ${leftToday('tokens', now)} < ${ceiling.tokens})`,
  };
  const cases = Object.entries(conditions).map(([hold, applies]) => sql`WHEN ${applies} THEN ${hold}`);
  return sql`nullif(coalesce((SELECT CASE ${sql.join(cases, sql` `)} ELSE '' END
    FROM jobs ${withScopeAndRepo} WHERE ${holds(lease)}), 'stopped'), '')`;
}

/** Checked inside the batch that starts the job, so two starts cannot both take the last slot or the last dollar. */
export const mayStart = (request: StartRequest): Guard => sql`${startHold(request)} IS NULL`;

const running = ({ ceiling, now }: StartRequest): Partial<JobRow> => ({
  state: 'running',
  startedAt: now,
  leasedUntil: now + LEASE_MS,
  budgetUsd: ceiling.usd,
  tokenBudget: ceiling.tokens,
  cappedByDailyBudget: ceiling.cappedByDailyBudget,
});

/** For a batch that `mayStart` guards. */
export const markRunning = ({ db }: Ledger, request: StartRequest): Statement =>
  db.update(jobs).set(running(request)).where(holds(request.lease));

/** For a job with no issue, whose start is no workflow event. False if a hold applies. */
export async function startAlone({ db }: Ledger, request: StartRequest): Promise<boolean> {
  const started = await db
    .update(jobs)
    .set(running(request))
    .where(and(holds(request.lease), mayStart(request)))
    .returning({ id: jobs.id });
  return started.length > 0;
}

/** Keeps the job's place ahead of worse ones, and gives the hold that applies now. */
export async function noteWaiting({ db }: Ledger, request: StartRequest): Promise<StartHold | null> {
  const [job] = await db
    .update(jobs)
    .set({ askedAt: request.now, ahead: false })
    .where(holds(request.lease))
    .returning({ hold: startHold(request) });
  return job ? job.hold : 'stopped';
}
