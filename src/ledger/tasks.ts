// The Worker's own work is rows that are due: a source to resolve, a repository to sync, an issue to reconcile or a
// write to send. Each is leased while an invocation works on it. Queue messages only say when to look.
import { type SQL, sql } from 'drizzle-orm';
import { MINUTE, SECOND } from '../protocol/duration.ts';
import type { Problem } from '../protocol/views.ts';
import { Write } from '../workflow/writes.ts';
import {
  awaitsDispatch,
  type Clock,
  free,
  hasWriteResults,
  hostReachable,
  inScope,
  reconcilable,
  sendable,
  type TaskTable,
  unfinished,
  withRepo,
} from './conditions.ts';
import type { Ledger, Statement } from './ledger.ts';
import { issues, type OutboxRow, type SourceRow, sources } from './schema.ts';

/** Repositories read side by side. */
const BATCH = 10;
const LONGEST_BACKOFF_MS = 5 * MINUTE;

const dueSources = (clock: Clock): SQL => sql`SELECT sources.id FROM sources
  CROSS JOIN scopes ON scopes.name = sources.scope CROSS JOIN hosts ON hosts.origin = sources.origin
  WHERE sources.due_at <= ${clock.now} AND NOT scopes.stopped AND ${hostReachable(clock.now)} AND ${free('sources', clock)}`;

export const unfinishedRepo = sql`${unfinished} AND ${inScope} AND NOT scopes.stopped`;
const pollingScope = sql`SELECT name FROM scopes WHERE active AND NOT stopped AND polled_through IS NOT NULL LIMIT 1`;

const dueRepos = (clock: Clock): SQL => sql`SELECT repos.id FROM scopes
  CROSS JOIN repos INDEXED BY repos_unfinished ON repos.scope = scopes.name CROSS JOIN hosts ON hosts.origin = repos.origin
  WHERE ${unfinishedRepo} AND ${hostReachable(clock.now)} AND ${free('repos', clock)}`;

const dueIssues = (clock: Clock): SQL => sql`SELECT issues.id FROM issues ${withRepo}
  WHERE issues.due_at <= ${clock.now} AND ${free('issues', clock)} AND ${reconcilable(hostReachable(clock.now))}`;

/** Only an issue's oldest write can be due, which keeps them in order. */
const dueWrites = (column: SQL, clock: Clock): SQL => sql`SELECT ${column} FROM outbox
  CROSS JOIN issues ON issues.id = outbox.issue_id ${withRepo}
  WHERE ${free('outbox', clock)} AND ${sendable} AND ${hostReachable(clock.now)}
    AND NOT EXISTS (SELECT 1 FROM outbox earlier WHERE earlier.issue_id = outbox.issue_id AND earlier.id < outbox.id)`;

/** One of each kind. */
export interface Due {
  source: number | null;
  repo: number | null;
  poll: string | null;
  issue: number | null;
}

export const anyDue = (due: Due): boolean => Object.values(due).some((id) => id !== null);

export const readDue = ({ db }: Ledger, clock: Clock): Promise<Due> => db.get<Due>(whatIsDue(clock));

/** With `pressing`, an issue's slow timer is left for the next refresh, so that it costs no message of its own. */
export function whatIsDue(clock: Clock, pressing = false): SQL {
  // An issue with an admitted job goes first, since a slot may be waiting for it.
  const admitted = sql`SELECT issue_id FROM jobs WHERE ended_at IS NULL AND state = 'admitted'`;
  const others = sql`${dueIssues(clock)} AND ${pressing ? sql`(issues.dirty > 0 OR issues.keeps_drain_alive)` : sql`1`}`;
  return sql`SELECT (${dueSources(clock)} LIMIT 1) AS source, (${dueRepos(clock)} LIMIT 1) AS repo, (${pollingScope}) AS poll,
    coalesce((${dueIssues(clock)} AND issues.id IN (${admitted}) LIMIT 1), (${dueWrites(sql`outbox.issue_id`, clock)} LIMIT 1), (${others} ORDER BY issues.due_at LIMIT 1)) AS issue`;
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

/** The next repositories of a refresh. They are not leased: if this poll is lost, the next refresh sees what it missed. */
export async function takePolls(ledger: Ledger, scope: string, now: number): Promise<number[]> {
  const next = sql`SELECT repos.id FROM repos WHERE repos.scope = ${scope}
    AND repos.id > (SELECT polled_through FROM scopes WHERE name = ${scope}) ORDER BY repos.id`;
  const [rows = []] = await ledger.batch<{ id: number }>([
    sql`SELECT repos.id FROM (${next} LIMIT ${BATCH}) polled CROSS JOIN repos ON repos.id = polled.id
      CROSS JOIN hosts ON hosts.origin = repos.origin WHERE repos.listed AND NOT ${unfinished} AND ${hostReachable(now)}`,
    sql`UPDATE scopes SET polled_through = (${next} LIMIT 1 OFFSET ${BATCH}) - 1 WHERE name = ${scope}`,
  ]);
  return rows.map(({ id }) => id);
}

export type LeasedWrite = Pick<OutboxRow, 'id' | 'marker' | 'write' | 'tries'>;

/** Leases the issue's next write or, with none due, the issue itself. Null if neither is due, or others have them. */
export async function leaseForIssue(
  ledger: Ledger,
  issue: number,
  clock: Clock,
): Promise<LeasedWrite | 'reconcile' | null> {
  const write = sql`${dueWrites(sql`outbox.id`, clock)} AND outbox.issue_id = ${issue}`;
  const [leased, [row]] = (await ledger.batch([
    sql`UPDATE issues SET leased_at = ${clock.now}
      WHERE id = (${dueIssues(clock)} AND issues.id = ${issue}) AND NOT EXISTS (${write}) RETURNING id`,
    sql`UPDATE outbox SET leased_at = ${clock.now}, tries = tries + 1 WHERE id = (${write}) RETURNING id, marker, write, tries`,
  ])) as [unknown[], (Omit<LeasedWrite, 'write'> & { write: string })[]];
  if (row) return { ...row, write: Write.parse(JSON.parse(row.write)) };
  return leased.length > 0 ? 'reconcile' : null;
}

/** The columns of a row whose task went well. */
export const UNTROUBLED = { leasedAt: 0, notBefore: 0, failures: 0, trouble: null };

/** Gives up the lease on an issue. `seen` is how much of its `dirty` the reconcile has taken into account. */
export async function markReconciled({ db }: Ledger, id: number, seen: number, notBefore: number): Promise<void> {
  // A job that was admitted or recalled meanwhile still needs a reconcile, and so does a write's result.
  const dirty = sql`max(dirty - ${seen}, ${awaitsDispatch}, ${hasWriteResults})`;
  await db
    .update(issues)
    .set({ ...UNTROUBLED, dirty, stale: sql`stale AND dirty > ${seen}`, notBefore })
    .where(sql`id = ${id}`);
}

export const pauseHost = (origin: string, until: number): Statement =>
  sql`UPDATE hosts SET paused_until = max(paused_until, ${until}) WHERE origin = ${origin}`;

export function backOff(table: TaskTable, id: number, trouble: Problem, now: number, until: number | null): SQL {
  const first = trouble.kind === 'setup' ? 30 * SECOND : SECOND;
  return sql`UPDATE ${sql.raw(table)} SET leased_at = 0, failures = failures + 1, trouble = ${JSON.stringify(trouble)},
    not_before = coalesce(${until}, ${now} + min(${first} << min(failures, 10), ${LONGEST_BACKOFF_MS})) WHERE id = ${id}`;
}
