// Marks issues to be reconciled, when something outside their own row may have changed.
import { type SQL, sql } from 'drizzle-orm';
import { each, type Ledger, type Statement } from './ledger.ts';

const wakeWithPull = (where: SQL): SQL =>
  sql`UPDATE issues INDEXED BY issues_with_pull SET dirty = dirty + 1
    WHERE takes_pull_slot = 1 AND open_pull IS NOT NULL AND ${where}`;

export const wakePulls = (repo: number, pulls: number[]): Statement =>
  wakeWithPull(sql`repo_id = ${repo} AND open_pull IN ${each(pulls)}`);

/** Gives the ids of the issues that it woke. */
export async function wakeHead({ db }: Ledger, repo: number, sha: string): Promise<number[]> {
  const woken = await db.all<{ id: number }>(
    sql`${wakeWithPull(sql`repo_id = ${repo} AND head = ${sha}`)} RETURNING id`,
  );
  return woken.map(({ id }) => id);
}

export const wakeScopePulls = (scope: string): Statement =>
  wakeWithPull(sql`repo_id IN (SELECT id FROM repos WHERE scope = ${scope})`);

/** Issues held by a reservation, a budget or an approval, any of which a new config may have lifted. */
export const wakeHeld = (scope: string): Statement => sql`UPDATE issues SET dirty = dirty + 1
  WHERE repo_id IN (SELECT id FROM repos WHERE scope = ${scope}) AND open = 1 AND state IN ('waiting', 'surfaced')
    AND (wake_at IS NOT NULL OR needs_approval)`;

export const wakeNamed = (
  scope: string,
  keys: string[],
): Statement => sql`UPDATE issues SET dirty = dirty + 1 WHERE id IN (
  SELECT issues.id FROM json_each(${JSON.stringify(keys)}) CROSS JOIN repos CROSS JOIN projects CROSS JOIN issues
  WHERE repos.scope = ${scope} AND projects.id = repos.project_id AND lower(key_prefix) = rtrim(value, '0123456789')
    AND issues.project_id = projects.id AND issues.number = cast(substr(value, length(key_prefix) + 1) AS integer))`;

/** Its next reconcile reads it from the tracker again. */
export const markStale = (issue: number): Statement =>
  sql`UPDATE issues SET stale = 1, dirty = dirty + 1 WHERE id = ${issue}`;
