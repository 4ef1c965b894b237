// Marks issues for another look, when something outside their own row may have changed.
import { type SQL, sql } from 'drizzle-orm';
import { each } from './ledger.ts';

const wakeWatchers = (where: SQL): SQL =>
  sql`UPDATE issues INDEXED BY issues_with_pull SET dirty = dirty + 1
    WHERE takes_pull_slot = 1 AND flow ->> '$.pull.state' = 'open' AND ${where}`;

export const wakePulls = (repo: number, pulls: number[]): SQL =>
  wakeWatchers(sql`repo_id = ${repo} AND flow ->> '$.pull.number' IN ${each(pulls)}`);

export const wakeHead = (repo: number, sha: string): SQL =>
  wakeWatchers(sql`repo_id = ${repo} AND flow ->> 'head' = ${sha}`);

export const wakeScopePulls = (scope: string): SQL =>
  wakeWatchers(sql`repo_id IN (SELECT id FROM repos WHERE scope = ${scope})`);

/** Issues held by a reservation or an approval, either of which a new config may have lifted. */
export const wakeHeld = (scope: string): SQL => sql`UPDATE issues
  SET dirty = dirty + 1
  WHERE repo_id IN (SELECT id FROM repos WHERE scope = ${scope}) AND open = 1 AND state IN ('waiting', 'surfaced')
    AND version > 0 AND (flow ->> 'resumeAt' IS NOT NULL OR flow ->> 'needsApproval')`;

export const wakeNamed = (scope: string, refs: string[]): SQL => sql`UPDATE issues SET dirty = dirty + 1 WHERE id IN (
  SELECT issues.id FROM json_each(${JSON.stringify(refs)}) CROSS JOIN repos CROSS JOIN issues
  WHERE repos.scope = ${scope} AND lower(repos.owner || '/' || repos.name) = substr(value, 1, instr(value, '#') - 1)
    AND issues.repo_id = repos.id AND issues.number = cast(substr(value, instr(value, '#') + 1) AS integer))`;
