// Runners' leases on jobs. Every write here is fenced by the lease's token.
import { and, eq, type SQL, sql } from 'drizzle-orm';
import { HOUR, SECOND } from '../protocol/duration.ts';
import type { Input } from '../protocol/endpoints.ts';
import { type Advert, JobSpec, type Lease, LEASE_MS } from '../protocol/job.ts';
import { inScope, liveJob, repoPaused, SEEN_EVERY_MS, stalled, trustsOwner } from './conditions.ts';
import { each, type Ledger } from './ledger.ts';
import { type JobRow, jobs, LOG_SPAN } from './schema.ts';

/** A Worker that has not ticked for this long was down. With a heartbeat it is still shorter than a lease. */
export const DOWN_AFTER_MS = 100 * SECOND;
/** How long a job waits for the runner that has its goal or its kept commits, once that has gone silent. */
const PREFERENCE_MS = 12 * HOUR;
/** The most of one job's log that the ledger keeps, apart from its end. */
const LOG_LIMIT = 1024 * 1024;
const LOG_CUT = '\n[sluice] Only the end of this log is still to come. The runner has all of it.\n';

export interface Caller {
  /** Its token's name. */
  name: string;
  advert: Advert;
}

export interface Held {
  job: number;
  token: string;
}

export const holds = ({ job, token }: Held): SQL => sql`jobs.id = ${job} AND jobs.token = ${token} AND ${liveJob}`;

/** Runners could not send heartbeats while the Worker was down, so they get one lease period to do so. */
const expired = (now: number): SQL => sql`jobs.leased_until < ${now}
  AND (SELECT alive_at > ${now - DOWN_AFTER_MS} AND up_since < ${now - LEASE_MS} FROM ledger)`;

/** Whether the runner whose advert is the JSON `advert` can run the job in the query. */
export const able = (advert: SQL): SQL => sql`
  (jobs.harness IN (SELECT value FROM json_each(${advert}, '$.harnesses')) OR (jobs.stage = 'triage' AND ${advert} ->> 'triages'))
  AND NOT EXISTS (SELECT 1 FROM json_each(scopes.settings, '$.tags')
    WHERE value NOT IN (SELECT value FROM json_each(${advert}, '$.tags')))
  AND ${trustsOwner(advert)}`;

/** Live jobs in one state, as `other`, that meet a condition. */
export const others = (state: JobRow['state'], where: SQL): SQL<number> =>
  sql`(SELECT count(*) FROM jobs other WHERE other.ended_at IS NULL AND other.state = ${state} AND ${where})`;
export const sameScope = sql`other.scope = jobs.scope`;
export const outranks = sql`(other.urgency, other.id) < (jobs.urgency, jobs.id)`;
export const startable = sql`${inScope} AND NOT scopes.stopped AND NOT scopes.dry_run AND NOT ${repoPaused}`;
export const withSite = sql`CROSS JOIN scopes ON scopes.name = jobs.scope CROSS JOIN repos ON repos.id = jobs.repo_id`;

export function noteRunner({ name, advert }: Caller, now: number): SQL {
  return sql`INSERT INTO runners (id, name, advert, seen_at) VALUES (${advert.id}, ${name}, ${JSON.stringify(advert)}, ${now})
    ON CONFLICT DO UPDATE SET name = excluded.name, advert = excluded.advert, seen_at = excluded.seen_at
    WHERE advert != excluded.advert OR seen_at < ${now - SEEN_EVERY_MS}`;
}

export const unlease = (where: SQL): SQL => sql`
  UPDATE jobs SET state = 'ready', token = NULL, runner_id = NULL, runner_name = NULL, asked_at = 0
  WHERE ${liveJob} AND state = 'leased' AND ${where}`;

export interface Claimed {
  lease: Lease | null;
  /** Started jobs that this claim may take over: their runner is gone, or has forgotten them. */
  abandoned: Held[];
}

export async function claim(ledger: Ledger, caller: Caller, input: Input<'claim'>, now: number): Promise<Claimed> {
  const { token, holding, want } = input;
  const me = caller.advert.id;
  const canRun = able(sql`${JSON.stringify(caller.advert)}`);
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
    SELECT jobs.id, jobs.urgency FROM jobs ${withSite}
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
  const [[row], abandoned] = results.slice(-2) as [{ job: number; urgency: number; spec: string }[], Held[]];
  return { lease: row ? { ...row, token, spec: JobSpec.parse(JSON.parse(row.spec)) } : null, abandoned };
}

/** The guard of a takeover: a heartbeat that arrives first keeps the job. */
export const stillAbandoned = (held: Held, taker: string, now: number): SQL =>
  sql`${holds(held)} AND (jobs.runner_id = ${taker} OR ${expired(now)})`;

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
    sql`INSERT OR REPLACE INTO logs (position, text)
      SELECT jobs.id * ${LOG_SPAN} + (value ->> '$.log.offset'), (value ->> '$.log.text')
        || iif(jobs.logged + length(value ->> '$.log.text') < ${LOG_LIMIT}, '', ${LOG_CUT}) FROM ${beat} CROSS JOIN jobs
      WHERE ${matches} AND value ->> 'log' IS NOT NULL AND jobs.logged < ${LOG_LIMIT}`,
    sql`UPDATE jobs SET leased_until = ${now + LEASE_MS},
        usd = coalesce(value ->> '$.usage.costUsd', usd), tokens = coalesce(value ->> '$.usage.tokens', tokens),
        goal = coalesce(value ->> 'goal', goal), logged = logged + coalesce(length(value ->> '$.log.text'), 0)
      FROM ${beat} WHERE ${matches} RETURNING id, cancelled`,
  ]);
  return results.at(-1) ?? [];
}

/** The job that this token leased, even if it has ended since. */
export function leasedJob({ db }: Ledger, { job, token }: Held): Promise<JobRow | undefined> {
  return db
    .select()
    .from(jobs)
    .where(and(eq(jobs.id, job), eq(jobs.token, token)))
    .get();
}
