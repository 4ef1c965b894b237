// Conditions that several queries share. Each names its tables in full, so it fits any query that joins them.
import { type SQL, sql } from 'drizzle-orm';
import { MINUTE, SECOND } from '../protocol/duration.ts';

/** Longer than any one task takes, given the forge's timeouts. */
const TASK_LEASE_MS = 3 * MINUTE;
export const MOST_FAILED_IN_ROW = 5;

export type TaskTable = 'sources' | 'repos' | 'issues' | 'outbox';

export interface Clock {
  now: number;
  /** When an embedded Worker started. Leases from before then died with their process. */
  bootedAt: number;
}

/** Nobody is working on the row, and it is not backing off. */
export function free(table: TaskTable, { now, bootedAt }: Clock): SQL {
  const row = sql.raw(table);
  return sql`${row}.leased_at < ${Math.max(now - TASK_LEASE_MS, bootedAt)} AND ${row}.not_before <= ${now}`;
}

export const liveJob = sql`jobs.ended_at IS NULL`;
export const unstartedJob = sql`${liveJob} AND jobs.state IN ('admitted', 'ready', 'leased')`;

export const inScope = sql`scopes.active AND repos.listed`;
/** The repository needs more than a routine poll. SQLite uses the index repos_unfinished only for these very words. */
export const unfinished = sql`(repos.read = 0 OR repos.pass IS NOT NULL OR repos.failures > 0)`;
export const repoPaused = sql`repos.failed_in_row >= ${sql.raw(String(MOST_FAILED_IN_ROW))}`;
/** How often a runner's `seenAt` is written. */
export const SEEN_EVERY_MS = 150 * SECOND;
/** An idle runner calls once a minute, and may miss one. */
export const onlineSince = (now: number): number => now - SEEN_EVERY_MS - 2 * MINUTE;

/** Whether the runner whose info is the JSON `info` works for the owner of the repository in the query. */
export const trustsOwner = (info: SQL): SQL => sql`(json_array_length(${info}, '$.owners') = 0
  OR lower(repos.owner) IN (SELECT lower(value) FROM json_each(${info}, '$.owners')))`;

/** The job cannot move, for a reason of its own repository. It must not hold up the others. */
export function stalled(job: 'jobs' | 'other', now: number): SQL {
  const online = sql`SELECT 1 FROM runners WHERE seen_at > ${onlineSince(now)}`;
  return sql`(SELECT own.failures > 0 OR hosts.paused_until > ${now}
      OR (EXISTS (${online}) AND NOT EXISTS (${online} AND ${trustsOwner(sql`runners.info`)}))
    FROM issues own CROSS JOIN repos ON repos.id = own.repo_id CROSS JOIN hosts ON hosts.origin = repos.origin
    WHERE own.id = ${sql.raw(job)}.issue_id)`;
}

export const hostReachable = (now: number): SQL => sql`hosts.active AND hosts.paused_until <= ${now}`;

export const issueKey = sql<string>`((SELECT key_prefix FROM projects WHERE projects.id = issues.project_id) || issues.number)`;
export const repoName = sql<string>`repos.owner || '/' || repos.name`;

/** `sluice run` leaves other issues alone. */
export const inRun = sql`(scopes.only IS NULL
  OR lower(${issueKey}) IN (SELECT value FROM json_each(scopes.only)))`;

export const awaitsDispatch = sql`EXISTS (SELECT 1 FROM jobs WHERE issue_id = issues.id AND ended_at IS NULL AND state = 'admitted')`;
export const hasRecalledJob = sql`EXISTS (SELECT 1 FROM jobs WHERE issue_id = issues.id AND ended_at IS NULL AND recalled)`;

export const hasWriteResults = sql`issues.write_results != '[]'`;

/** A stopped scope still follows up the jobs and writes that it has begun, and a recall needs no forge. */
export const reconcilable = (reachable: SQL): SQL => sql`(${hasRecalledJob}
  OR (${inScope} AND ${reachable} AND repos.since IS NOT NULL
    AND (issues.has_job OR ${hasWriteResults} OR (NOT scopes.stopped AND ${inRun}))))`;

export const sendable = sql`${inScope} AND NOT scopes.dry_run`;

/** The row's task failed in a way that only a person can mend, so `drain` does not wait for it. */
export const stuck = (table: TaskTable): SQL => sql`coalesce(${sql.raw(table)}.trouble ->> 'kind' = 'setup', 0)`;

export const withRepo = sql`CROSS JOIN repos ON repos.id = issues.repo_id CROSS JOIN scopes ON scopes.name = repos.scope
  CROSS JOIN hosts ON hosts.origin = repos.origin`;
