// What the scheduler needs to know to give queued issues a job.
import { type SQL, sql } from 'drizzle-orm';
import { NEW_WORK } from '../backlog/rank.ts';
import { inRun, inScope, repoPaused, stalled, unfinished, unstartedJob } from './conditions.ts';
import type { Ledger } from './ledger.ts';
import { ranked } from './ranking.ts';
import { UNRESOLVED } from './schema.ts';

/** Keeps one admission to one batch of modest size. */
export const ADMISSION_BATCH = 20;

export const queued = sql`issues.state = 'queued' AND NOT issues.has_job AND ${inRun}`;

/** How many more issues `--limit` and `max_open_prs` let the repository in the query start. */
export const underLimit = sql`coalesce(scopes.start_limit - (SELECT count(*) FROM issues counted
  WHERE counted.repo_id = repos.id AND counted.admitted_at >= scopes.applied_at), 1e9)`;
export const underOpenPulls = sql`((scopes.settings ->> 'max_open_prs') - (SELECT count(*) FROM issues counted
  WHERE counted.repo_id = repos.id AND counted.takes_pull_slot = 1))`;

export const inOutage = sql`(SELECT count(*) FROM issues counted
  WHERE counted.repo_id = repos.id AND counted.takes_pull_slot = 1 AND counted.in_outage)`;

/** How many more issues a failing repository may try. Testing it with its whole backlog would fail every issue. */
const underTrouble = (now: number): SQL => sql`(scopes.max_parallel - ${inOutage}
  - (SELECT count(*) FROM issues counted CROSS JOIN jobs ON jobs.issue_id = counted.id
    WHERE counted.repo_id = repos.id AND counted.takes_pull_slot = 1 AND ${unstartedJob} AND ${stalled('jobs', now)}))`;

/** Rank means nothing until every repository has been read, and every job of the last config has gone back. */
const readyToAdmit = (scope: string): SQL => sql`
  NOT EXISTS (SELECT 1 FROM sources WHERE due_at = ${UNRESOLVED} AND scope = ${scope} AND failures = 0)
  AND NOT EXISTS (SELECT 1 FROM repos WHERE scope = ${scope} AND ${unfinished} AND listed AND NOT read AND failures = 0)
  AND NOT EXISTS (SELECT 1 FROM jobs WHERE ended_at IS NULL AND state = 'admitted' AND recalled AND scope = ${scope})`;

export const workable = sql`${inScope} AND NOT scopes.stopped AND repos.read AND NOT ${repoPaused}`;

const awaitingTriage = (now: number): SQL => sql`SELECT repos.id FROM repos
  WHERE scopes.settings ->> 'triage' AND scopes.only IS NULL AND NOT scopes.dry_run
    AND repos.scope = scopes.name AND ${workable} AND repos.triage_at <= ${now}
    AND EXISTS (SELECT 1 FROM issues WHERE issues.repo_id = repos.id AND issues.excerpt IS NOT NULL)
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.repo_id = repos.id AND ended_at IS NULL AND issue_id IS NULL) LIMIT 1`;

export interface Candidates {
  /** The best queued issues that their repositories' limits allow, in rank order. */
  issues: { id: number; urgency: number }[];
  /** The urgency of each new issue whose job has not started yet. */
  waiting: number[];
  /** How many such jobs the scope wants to have. */
  window: number;
  /** A repository that needs a triage job. */
  untriaged: number | null;
}

/** Null while the scope is not ready to admit anything. */
export async function readCandidates(ledger: Ledger, scope: string, now: number): Promise<Candidates | null> {
  const [issues, waiting, [limits]] = (await ledger.batch([
    ranked({
      repos: sql`repos.scope = ${scope} AND ${workable}`,
      issues: queued,
      room: sql`min(${underLimit}, ${underOpenPulls}, iif(scopes.dry_run, 1e9, ${underTrouble(now)}))`,
      limit: ADMISSION_BATCH,
    }),
    sql`SELECT jobs.urgency FROM jobs
      WHERE ${unstartedJob} AND jobs.scope = ${scope} AND jobs.urgency >= ${NEW_WORK} AND NOT ${stalled('jobs', now)}`,
    sql`SELECT iif(dry_run, 1e9, max_parallel) AS "window", (${awaitingTriage(now)}) AS untriaged
      FROM scopes WHERE name = ${scope} AND ${readyToAdmit(scope)}`,
  ])) as [{ id: number; urgency: number }[], { urgency: number }[], Pick<Candidates, 'window' | 'untriaged'>[]];
  return limits ? { issues, waiting: waiting.map(({ urgency }) => urgency), ...limits } : null;
}

/** Checked again in the batch that admits a new issue, in case two admissions both counted the last free place. */
export const withinLimits = (repo: number): SQL => sql`(SELECT min(${underLimit}, ${underOpenPulls}) > 0
  FROM repos JOIN scopes ON scopes.name = repos.scope WHERE repos.id = ${repo})`;

/** Sends unstarted jobs back, voiding their leases. Reconciling their issues then queues those again. */
export function recallJobs(where: SQL, now: number): SQL[] {
  return [
    sql`UPDATE jobs SET state = 'ended', result = 'withdrawn', ended_at = ${now}, token = NULL, prompt_context = NULL
      WHERE ${unstartedJob} AND issue_id IS NULL AND ${where}`,
    sql`UPDATE issues SET dirty = dirty + 1, not_before = 0 WHERE id IN (SELECT issue_id FROM jobs WHERE ${unstartedJob} AND ${where})`,
    sql`UPDATE jobs SET state = 'admitted', recalled = 1, token = NULL, runner_id = NULL, runner_name = NULL
      WHERE ${unstartedJob} AND ${where}`,
  ];
}
