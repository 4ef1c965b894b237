// Runners' leases on jobs. Every write here is fenced by the lease's token.
import { and, eq, type SQL, sql } from 'drizzle-orm';
import { HOUR, SECOND } from '../protocol/duration.ts';
import type { Input } from '../protocol/endpoints.ts';
import { JobSpec, type Lease, LEASE_MS, type RunnerInfo } from '../protocol/job.ts';
import type { Usage } from '../protocol/result.ts';
import { inScope, liveJob, repoPaused, SEEN_EVERY_MS, stalled, trustsOwner } from './conditions.ts';
import { each, type Guard, type Ledger, type Statement } from './ledger.ts';
import { appendLogs } from './logs.ts';
import { type JobRow, jobs } from './schema.ts';

/** A Worker that has not ticked for this long was down. It must stay shorter than a lease less one heartbeat. */
export const DOWN_AFTER_MS = 100 * SECOND;
/** How long a job waits for the runner that has its goal or its kept commits, once that has gone silent. */
const PREFERENCE_MS = 12 * HOUR;

export interface Caller {
  /** Its token's name. */
  name: string;
  info: RunnerInfo;
}

export interface LeaseRef {
  job: number;
  token: string;
}

export const holds = ({ job, token }: LeaseRef): SQL => sql`jobs.id = ${job} AND jobs.token = ${token} AND ${liveJob}`;

/** Runners could not send heartbeats while the Worker was down, so they get one lease period to do so. */
const expired = (now: number): SQL => sql`jobs.leased_until < ${now}
  AND (SELECT alive_at > ${now - DOWN_AFTER_MS} AND up_since < ${now - LEASE_MS} FROM ledger)`;

/** Whether the runner whose info is the JSON `info` can run the job in the query. */
export const able = (info: SQL): SQL => sql`
  (jobs.harness IN (SELECT value FROM json_each(${info}, '$.harnesses'))
    OR jobs.kind = 'publish' OR (jobs.kind = 'triage' AND ${info} ->> 'triages'))
  AND NOT EXISTS (SELECT 1 FROM json_each(scopes.settings, '$.tags')
    WHERE value NOT IN (SELECT value FROM json_each(${info}, '$.tags')))
  AND ${trustsOwner(info)}`;

/** Live jobs in one state, as `other`, that meet a condition. */
export const others = (state: JobRow['state'], where: SQL): SQL<number> =>
  sql`(SELECT count(*) FROM jobs other WHERE other.ended_at IS NULL AND other.state = ${state} AND ${where})`;
export const sameScope = sql`other.scope = jobs.scope`;
export const outranks = sql`(other.urgency, other.id) < (jobs.urgency, jobs.id)`;
export const startable = sql`${inScope} AND NOT scopes.stopped AND NOT scopes.dry_run AND NOT ${repoPaused}`;
export const withScopeAndRepo = sql`CROSS JOIN scopes ON scopes.name = jobs.scope CROSS JOIN repos ON repos.id = jobs.repo_id`;

function noteRunner({ name, info }: Caller, now: number): SQL {
  return sql`INSERT INTO runners (id, name, info, seen_at) VALUES (${info.id}, ${name}, ${JSON.stringify(info)}, ${now})
    ON CONFLICT DO UPDATE SET name = excluded.name, info = excluded.info, seen_at = excluded.seen_at
    WHERE info != excluded.info OR seen_at < ${now - SEEN_EVERY_MS}`;
}

const unlease = (where: SQL): SQL => sql`
  UPDATE jobs SET state = 'ready', token = NULL, runner_id = NULL, runner_name = NULL, asked_at = 0
  WHERE ${liveJob} AND state = 'leased' AND ${where}`;

export interface Claimed {
  lease: Lease | null;
  /** Started jobs that this claim may take over: their runner is gone, or has forgotten them. */
  abandoned: LeaseRef[];
}

export async function claim(ledger: Ledger, caller: Caller, input: Input<'claim'>, now: number): Promise<Claimed> {
  const { token, holding, want } = input;
  const me = caller.info.id;
  const canRun = able(sql`${JSON.stringify(caller.info)}`);
  const mine = sql`jobs.runner_id = ${me} AND jobs.runner_name = ${caller.name}`;
  const forgotten = sql`${mine} AND jobs.token != ${token} AND jobs.id NOT IN ${each(holding)}`;
  const repeated = sql`SELECT id AS job, urgency, spec FROM jobs WHERE ${liveJob} AND state = 'leased' AND token = ${token}`;

  const inRankOrder = sql`${others(
    'admitted',
    sql`${sameScope} AND ${outranks}
    AND NOT ${stalled('other', now)}`,
  )} = 0`;
  const startsSoon = sql`${others('leased', sql`${sameScope} AND other.stage = jobs.stage AND ${outranks}`)} < jobs.stage_cap`;
  const waitsOnBusyRunner = sql`jobs.ahead AND NOT (${mine}) AND ${others('running', sameScope)} < scopes.max_parallel`;
  const beatsOneHeld = sql`${others('leased', sql`other.runner_id = ${me} AND other.urgency > jobs.urgency`)} > 0`;
  const best = (state: 'ready' | 'leased', where: SQL): SQL => sql`SELECT * FROM (
    SELECT jobs.id, jobs.urgency FROM jobs ${withScopeAndRepo}
    WHERE ${liveJob} AND jobs.state = ${state} AND ${where} AND ${startable} AND ${canRun}
      AND (coalesce(jobs.preferred_runner, ${me}) = ${me}
        OR NOT EXISTS (SELECT 1 FROM runners WHERE id = jobs.preferred_runner AND seen_at > ${now - PREFERENCE_MS}))
    ORDER BY jobs.urgency, jobs.id LIMIT 1)`;
  const candidates = [
    best('ready', sql`${inRankOrder} AND ${startsSoon} AND ${want === 'better' ? beatsOneHeld : sql`1`}`),
    ...(want === 'now' ? [best('leased', waitsOnBusyRunner)] : []),
  ];

  const results = await ledger.batch([
    noteRunner(caller, now),
    unlease(sql`((${forgotten}) OR (NOT (${mine}) AND ${expired(now)}))`),
    sql`UPDATE jobs SET state = 'leased', token = ${token}, runner_id = ${me}, runner_name = ${caller.name},
        leased_until = ${now + LEASE_MS}, ahead = ${want === 'now' ? 0 : 1}, asked_at = 0
      WHERE NOT EXISTS (${repeated})
        AND id = (SELECT id FROM (${sql.join(candidates, sql` UNION ALL `)}) ORDER BY urgency, id LIMIT 1)`,
    repeated,
    sql`SELECT id AS job, token FROM jobs WHERE ${liveJob} AND state IN ('running', 'finishing')
      AND ((${forgotten}) OR (NOT (${mine}) AND ${expired(now)})) LIMIT 3`,
  ]);
  const [[row], abandoned] = results.slice(-2) as [{ job: number; urgency: number; spec: string }[], LeaseRef[]];
  return { lease: row ? { ...row, token, spec: JobSpec.parse(JSON.parse(row.spec)) } : null, abandoned };
}

/** The guard of a takeover: a heartbeat that arrives first keeps the job. */
export const stillAbandoned = (lease: LeaseRef, taker: string, now: number): SQL =>
  sql`${holds(lease)} AND (jobs.runner_id = ${taker} OR ${expired(now)})`;

/** Extends the leases that still hold, and says which of those are cancelled. */
export async function heartbeat(
  ledger: Ledger,
  caller: Caller,
  beats: Input<'heartbeat'>['jobs'],
  now: number,
): Promise<{ id: number; cancelled: number }[]> {
  const beat = sql`json_each(${JSON.stringify(beats)})`;
  const matches = sql`jobs.id = value ->> 'job' AND jobs.token = value ->> 'token' AND ${liveJob}`;
  const results = await ledger.batch<{ id: number; cancelled: number }>([
    noteRunner(caller, now),
    appendLogs(beat, matches),
    sql`UPDATE jobs SET leased_until = ${now + LEASE_MS},
        usd = coalesce(value ->> '$.usage.costUsd', usd), tokens = coalesce(value ->> '$.usage.tokens', tokens),
        goal = coalesce(value ->> 'goal', goal), logged = logged + coalesce(length(value ->> '$.log.text'), 0)
      FROM ${beat} WHERE ${matches} RETURNING id, cancelled`,
  ]);
  return results.at(-1) ?? [];
}

/** The job that this token leased, even if it has ended since. */
export function leasedJob({ db }: Ledger, { job, token }: LeaseRef): Promise<JobRow | undefined> {
  return db
    .select()
    .from(jobs)
    .where(and(eq(jobs.id, job), eq(jobs.token, token)))
    .get();
}

export async function giveBack({ db }: Ledger, lease: LeaseRef): Promise<void> {
  await db.run(unlease(holds(lease)));
}

/** Extends a started job's lease. With `usage` it also frees the slot. Undefined if the lease is void. */
export async function confirmLease(
  { db }: Ledger,
  lease: LeaseRef,
  usage: Usage | undefined,
  now: number,
): Promise<{ cancelled: boolean } | undefined> {
  // The slot goes back only together with what it cost, or the day's budget would lose sight of that.
  // A runner that has lost the job's journal says 0, which must not undo what its heartbeats said.
  const used = usage && {
    state: 'finishing' as const,
    usd: sql`max(usd, ${usage.costUsd ?? 0})`,
    tokens: sql`max(tokens, ${usage.tokens})`,
  };
  const [job] = await db
    .update(jobs)
    .set({ leasedUntil: now + LEASE_MS, ...used })
    .where(and(holds(lease), sql`state IN ('running', 'finishing')`))
    .returning({ cancelled: jobs.cancelled });
  return job;
}

/** For a batch that depends on a job. `fence` is a condition on `jobs`, such as `holds`. */
export const jobExists = (fence: Guard): Guard => sql`EXISTS (SELECT 1 FROM jobs WHERE ${fence})`;

export const markEnded = (
  { db }: Ledger,
  fence: Guard,
  ending: Pick<JobRow, 'endedAt' | 'result' | 'record' | 'usd' | 'tokens' | 'token'>,
): Statement =>
  db
    .update(jobs)
    .set({ ...ending, state: 'ended', promptContext: null })
    .where(fence);
