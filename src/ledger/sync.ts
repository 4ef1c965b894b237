// Stores what trackers and forges say, a page at a time, writing only the rows that changed.
import { and, eq, type SQL, sql } from 'drizzle-orm';
import type { IssueContext, RepoContext } from './context.ts';
import { each, type Ledger, type Statement } from './ledger.ts';
import { type IssueRow, type RepoRow, repos, seenIssueNumbers } from './schema.ts';
import { UNTROUBLED } from './tasks.ts';

const COPIED = [
  'fingerprint',
  'open',
  'title',
  'url',
  'labels',
  'comments',
  'digest',
  'createdAt',
  'updatedAt',
  'lane',
  'tier',
  'skipReason',
] as const;
const INSERTED = [...COPIED, 'number', 'excerpt', 'dirty'] as const;

export type SyncedIssue = Pick<IssueRow, (typeof INSERTED)[number]>;
/** An issue or a pull request, by number, and the numbers of the issues that its text refers to. */
export type References = [source: number, targets: number[]][];

type LinkKind = 'blocked-by' | 'depends-on';

const column = (field: string): string => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const list = (fields: readonly string[], form: (field: string) => string): SQL => sql.raw(fields.map(form).join(', '));

const idOf = ({ project }: RepoContext, number: SQL | number): SQL =>
  sql`(SELECT id FROM issues WHERE project_id = ${project.id} AND number = ${number})`;

/** A closed issue is stored only if the ledger already has it. */
function upsertIssues(context: RepoContext, rows: SyncedIssue[]): Statement {
  return sql`
    INSERT INTO issues (project_id, repo_id, text_seen_at, ${list(INSERTED, column)})
    SELECT ${context.project.id}, ${context.repo.id}, value ->> 'updatedAt', ${list(INSERTED, (field) => `value ->> '${field}'`)}
    FROM json_each(${JSON.stringify(rows)})
    WHERE value ->> 'open' OR EXISTS ${idOf(context, sql`value ->> 'number'`)}
    ON CONFLICT (project_id, number) DO UPDATE SET
      ${list(COPIED, (field) => `${column(field)} = excluded.${column(field)}`)},
      text_seen_at = iif(digest = excluded.digest AND lane = excluded.lane, text_seen_at, excluded.text_seen_at),
      excerpt = iif(score < 0 AND stage IS NULL, excluded.excerpt, NULL),
      dirty = dirty + (version > 0 OR excluded.dirty)
    WHERE fingerprint != excluded.fingerprint AND updated_at <= excluded.updated_at`;
}

/** A target may be on a later page, or closed. It gets a blank row now, so that a link to it has an id to hold. */
function addTargets({ project, repo }: RepoContext, references: References): Statement[] {
  const targets = references.flatMap(([, numbers]) => numbers);
  if (targets.length === 0) return [];
  return [
    sql`INSERT OR IGNORE INTO issues (project_id, repo_id, number) SELECT ${project.id}, ${repo.id}, value FROM ${each(targets)}`,
  ];
}

/** Each reference as a row, `pair`, of two numbers. */
const pairs = (references: References): SQL =>
  sql`json_each(${JSON.stringify(references.flatMap(([source, targets]) => targets.map((target) => [source, target])))}) pair`;

/** `sources` ends in a table `issues`, and `wanted` selects pairs of ids. D1 bills rows read, of which a join has fewer than `IN`. */
const dropLinks = (kind: LinkKind, sources: SQL, wanted: SQL): Statement => sql`
  DELETE FROM links WHERE rowid IN (SELECT links.rowid FROM ${sources}
    CROSS JOIN links ON source = issues.id AND kind = ${kind} WHERE (source, target) NOT IN (${wanted}))`;

const addLinks = (kind: LinkKind, wanted: SQL): Statement =>
  sql`INSERT OR IGNORE INTO links (kind, source, target) SELECT ${kind}, * FROM (${wanted})`;

/** Stores the issues, and replaces their links to the blockers that their texts name. */
export function saveIssues(context: RepoContext, rows: SyncedIssue[], blockers: References): Statement[] {
  const numbered = (alias: string, number: SQL): SQL => {
    const table = sql.raw(alias);
    return sql`CROSS JOIN issues ${table} ON ${table}.project_id = ${context.project.id} AND ${table}.number = ${number}`;
  };
  const sources = sql`json_each(${JSON.stringify(rows.map(({ number }) => number))}) ${numbered('issues', sql`value`)}`;
  const wanted = sql`SELECT blocked.id, blocker.id FROM ${pairs(blockers)}
    ${numbered('blocked', sql`pair.value ->> 0`)} ${numbered('blocker', sql`pair.value ->> 1`)}`;
  return [
    // Before the upsert, so that a new issue, which can have no links, is not read.
    dropLinks('blocked-by', sources, wanted),
    upsertIssues(context, rows),
    ...addTargets(context, blockers),
    addLinks('blocked-by', wanted),
  ];
}

/**
 * Replaces the links to the blockers that an inspection found: `numbers` in the issue's own project, and `keys` anywhere
 * on its host. A key that the ledger does not have gets no link.
 */
export function replaceDependencies(context: IssueContext, numbers: number[], keys: string[]): Statement[] {
  const { issue, project } = context;
  const wanted = sql`SELECT ${issue.id}, id FROM issues WHERE project_id = ${project.id} AND number IN ${each(numbers)}
    UNION SELECT ${issue.id}, issues.id FROM json_each(${JSON.stringify(keys)}) CROSS JOIN projects CROSS JOIN issues
    WHERE projects.origin = ${project.origin} AND key_prefix = rtrim(value, '0123456789') COLLATE NOCASE
      AND issues.project_id = projects.id AND issues.number = cast(substr(value, length(key_prefix) + 1) AS integer)`;
  return [
    ...addTargets(context, [[issue.number, numbers]]),
    dropLinks('depends-on', sql`(SELECT ${issue.id} AS id) issues`, wanted),
    addLinks('depends-on', wanted),
  ];
}

/** Those of `numbers` that sync saw close. One that was deleted, or never seen, has no fingerprint. */
export async function knownClosed({ db }: Ledger, { project }: RepoContext, numbers: number[]): Promise<Set<number>> {
  const rows = await db.all<{ number: number }>(sql`SELECT number FROM issues
    WHERE project_id = ${project.id} AND number IN ${each(numbers)} AND NOT open AND fingerprint != ''`);
  return new Set(rows.map(({ number }) => number));
}

/** Under new rules an unchanged text may name other blockers, which no change to its row would tell the workflow. */
export const wakePossiblyBlocked = (repo: number): Statement => sql`UPDATE issues SET dirty = dirty + 1
  WHERE repo_id = ${repo} AND open = 1 AND state IN ('waiting', 'queued')
    AND (state = 'waiting' OR has_job OR EXISTS (SELECT 1 FROM links WHERE source = issues.id))`;

export function replaceClosingPulls(context: RepoContext, references: References): Statement[] {
  const repo = context.repo.id;
  const wanted = sql`SELECT pair.value ->> 0, ${idOf(context, sql`pair.value ->> 1`)} FROM ${pairs(references)}`;
  return [
    ...addTargets(context, references),
    sql`DELETE FROM closing_pulls WHERE repo_id = ${repo} AND pull IN ${each(references.map(([pull]) => pull))}
      AND (pull, issue_id) NOT IN (${wanted})`,
    sql`INSERT OR IGNORE INTO closing_pulls (repo_id, pull, issue_id) SELECT ${repo}, * FROM (${wanted})`,
  ];
}

/** Deleted or transferred, which to the workflow is the same as closed. */
export const forgetIssue = (context: RepoContext, number: number): Statement =>
  sql`UPDATE issues SET open = 0, fingerprint = '', excerpt = NULL, dirty = dirty + 1 WHERE id = ${idOf(context, number)} AND open`;

/** A page that was read under an earlier config does not move the cursor. */
export const saveCursor = ({ db }: Ledger, { repo, scope }: RepoContext, cursor: Partial<RepoRow>): Statement =>
  db
    .update(repos)
    .set({ ...UNTROUBLED, ...cursor })
    .where(
      and(eq(repos.id, repo.id), sql`(SELECT applied_at FROM scopes WHERE name = repos.scope) = ${scope.appliedAt}`),
    );

export const restartPass = (repo: number): Statement => sql`UPDATE repos SET pass = NULL WHERE id = ${repo}`;

export const noteSeen = ({ db }: Ledger, projectId: number, numbers: number[]): Statement =>
  db.insert(seenIssueNumbers).values({ projectId, numbers });

export const forgetSeen = (projectId: number): Statement =>
  sql`DELETE FROM seen_issue_numbers WHERE project_id = ${projectId}`;

/** Has each open issue that a rescan did not see read again. */
export const rereadUnseen = ({ repo, project }: RepoContext, rescanStartedAt: number): Statement => sql`
  UPDATE issues SET stale = 1, dirty = dirty + 1
  WHERE repo_id = ${repo.id} AND open = 1 AND updated_at <= ${rescanStartedAt} AND number NOT IN
    (SELECT value FROM seen_issue_numbers seen, json_each(numbers) WHERE seen.project_id = ${project.id})`;
