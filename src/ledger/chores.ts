// Finding and leasing the rows that are due. Queue messages only say when to look.
import { eq, type SQL, sql } from 'drizzle-orm';
import { MINUTE, SECOND } from '../protocol/duration.ts';
import type { Problem } from '../protocol/views.ts';
import {
  attendable,
  type ChoreTable,
  type Clock,
  free,
  hostReachable,
  inScope,
  sendable,
  withRepo,
} from './conditions.ts';
import type { Ledger } from './ledger.ts';
import { outbox, type OutboxRow, type SourceRow, sources } from './schema.ts';

/** Repositories read side by side. */
const BATCH = 10;
const LONGEST_BACKOFF_MS = 5 * MINUTE;

const dueSources = (clock: Clock): SQL => sql`SELECT sources.id FROM sources
  CROSS JOIN scopes ON scopes.name = sources.scope CROSS JOIN hosts ON hosts.origin = sources.origin
  WHERE sources.due_at <= ${clock.now} AND NOT scopes.stopped AND ${hostReachable(clock.now)} AND ${free('sources', clock)}`;

export const repoIsDue = sql`${inScope} AND NOT scopes.stopped AND repos.cycle != scopes.cycle`;

const dueRepos = (clock: Clock): SQL => sql`SELECT repos.id FROM scopes
  CROSS JOIN repos ON repos.scope = scopes.name CROSS JOIN hosts ON hosts.origin = repos.origin
  WHERE ${repoIsDue} AND ${hostReachable(clock.now)} AND ${free('repos', clock)}`;

const dueIssues = (clock: Clock): SQL => sql`SELECT issues.id FROM issues ${withRepo}
  WHERE issues.due_at <= ${clock.now} AND ${free('issues', clock)} AND ${attendable(hostReachable(clock.now))}`;

/** Only an issue's oldest write can be due, which keeps them in order. */
const dueWrites = (column: SQL, clock: Clock): SQL => sql`SELECT ${column} FROM outbox
  CROSS JOIN issues ON issues.id = outbox.issue_id ${withRepo}
  WHERE ${free('outbox', clock)} AND ${sendable} AND ${hostReachable(clock.now)}
    AND NOT EXISTS (SELECT 1 FROM outbox earlier WHERE earlier.issue_id = outbox.issue_id AND earlier.id < outbox.id)`;

export interface Due {
  source: number | null;
  repo: number | null;
  issue: number | null;
}

export const anyDue = (due: Due): boolean => Object.values(due).some((id) => id !== null);

/** With `pressing`, an issue's slow timer is left for the next refresh, so that it costs no message of its own. */
export function whatIsDue(clock: Clock, pressing = false): SQL {
  const issues = sql`${dueIssues(clock)} AND ${pressing ? sql`(issues.dirty > 0 OR issues.moving)` : sql`1`}`;
  return sql`SELECT (${dueSources(clock)} LIMIT 1) AS source, (${dueRepos(clock)} LIMIT 1) AS repo,
    coalesce((${dueWrites(sql`outbox.issue_id`, clock)} LIMIT 1), (${issues} ORDER BY issues.due_at LIMIT 1)) AS issue`;
}

export function leaseSources({ db }: Ledger, clock: Clock): Promise<SourceRow[]> {
  return db
    .update(sources)
    .set({ leasedAt: clock.now })
    .where(sql`id IN (${dueSources(clock)} LIMIT ${BATCH})`)
    .returning();
}

/** Repositories with one page to read go before those in the middle of many. */
export async function leaseRepos({ db }: Ledger, clock: Clock): Promise<number[]> {
  const rows = await db.all<{ id: number }>(sql`UPDATE repos SET leased_at = ${clock.now}
    WHERE id IN (${dueRepos(clock)} ORDER BY repos.pass IS NOT NULL LIMIT ${BATCH}) RETURNING id`);
  return rows.map(({ id }) => id);
}

export async function leaseIssue({ db }: Ledger, id: number, clock: Clock): Promise<boolean> {
  const rows = await db.all(sql`UPDATE issues SET leased_at = ${clock.now}
    WHERE id = (${dueIssues(clock)} AND issues.id = ${id}) RETURNING id`);
  return rows.length > 0;
}

export async function leaseWrite({ db }: Ledger, issue: number, clock: Clock): Promise<OutboxRow | undefined> {
  const [row] = await db
    .update(outbox)
    .set({ leasedAt: clock.now, tries: sql`tries + 1` })
    .where(eq(outbox.id, sql`(${dueWrites(sql`outbox.id`, clock)} AND outbox.issue_id = ${issue})`))
    .returning();
  return row;
}

/** The columns of a row whose chore went well. */
export const UNTROUBLED = { leasedAt: 0, notBefore: 0, failures: 0, trouble: null };

export function backOff(table: ChoreTable, id: number, trouble: Problem, now: number, until: number | null): SQL {
  const first = trouble.kind === 'setup' ? 30 * SECOND : SECOND;
  return sql`UPDATE ${sql.raw(table)} SET leased_at = 0, failures = failures + 1, trouble = ${JSON.stringify(trouble)},
    not_before = coalesce(${until}, ${now} + min(${first} << min(failures, 10), ${LONGEST_BACKOFF_MS})) WHERE id = ${id}`;
}
