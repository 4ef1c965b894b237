// Starting, refreshing and stopping scopes. A scope's run begins with a config or a resume, and is complete once stopped with no job left.
import { type SQL, sql } from 'drizzle-orm';
import { recallJobs } from './admission.ts';
import { liveJob } from './conditions.ts';
import type { Ledger, Statement } from './ledger.ts';
import { type ScopeRow, scopes } from './schema.ts';
import { wakeScopePulls } from './waking.ts';

export const readActiveScopes = ({ db }: Ledger): Promise<ScopeRow[]> =>
  db
    .select()
    .from(scopes)
    .where(sql`active`);

export const refreshScope = (scope: string, now: number): Statement[] => [
  sql`UPDATE scopes SET cycle = cycle + 1, polled_through = 0, refresh_at = ${now} + every_ms WHERE name = ${scope}`,
  ...forgetBackoffs(scope),
  wakeScopePulls(scope),
];

export const stopScope = (scope: string, now: number): Statement[] => [
  sql`UPDATE scopes SET stopped = 1 WHERE name = ${scope}`,
  ...recallJobs(sql`jobs.scope = ${scope}`, now),
  completeRun(scope, now),
];

export const resumeScope = (scope: string, now: number): Statement[] => [
  beginRun(scope, now),
  sql`UPDATE repos SET failed_in_row = 0 WHERE scope = ${scope} AND failed_in_row > 0`,
  ...refreshScope(scope, now),
];

/** Goes on with the run that was under way, if it never completed. */
export const beginRun = (
  scope: string,
  now: number,
  when: SQL = sql`1`,
): SQL => sql`UPDATE scopes SET stopped = 0, run_completed_at = NULL,
  run_id = iif(run_completed_at IS NULL, run_id, ${crypto.randomUUID()}),
  run_started_at = iif(run_completed_at IS NULL, run_started_at, ${now})
  WHERE name = ${scope} AND ${when}`;

export const completeRun = (scope: string, now: number): SQL => sql`UPDATE scopes SET run_completed_at = ${now}
  WHERE name = ${scope} AND stopped AND run_completed_at IS NULL
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE ${liveJob} AND state IN ('running', 'finishing') AND scope = ${scope})`;

/** Everything in the scope that was backing off is tried again at once. */
export const forgetBackoffs = (scope: string): SQL[] => {
  const inScope = sql`repo_id IN (SELECT id FROM repos WHERE scope = ${scope})`;
  const afresh = sql`not_before = 0, failures = 0, trouble = NULL`;
  return [
    sql`UPDATE sources SET ${afresh} WHERE scope = ${scope} AND failures > 0`,
    sql`UPDATE repos SET not_before = 0, failures = min(failures, 1), trouble = NULL, triage_at = 0, triage_trouble = NULL WHERE scope = ${scope} AND (failures > 0 OR triage_at > 0)`,
    sql`UPDATE issues INDEXED BY issues_due SET ${afresh} WHERE due_at IS NOT NULL AND failures > 0 AND ${inScope}`,
    sql`UPDATE outbox SET ${afresh} WHERE failures > 0 AND (SELECT ${inScope} FROM issues WHERE id = issue_id)`,
  ];
};
