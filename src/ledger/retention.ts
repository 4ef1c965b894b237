import { type SQL, sql } from 'drizzle-orm';
import { DAY } from '../protocol/duration.ts';
import { LOG_SPAN } from './schema.ts';

const LOGS_MS = 14 * DAY;
const HISTORY_MS = 365 * DAY;
/** Only the newest events guard against stale changes, and no invocation lives for a day. */
const BOOKKEEPING_MS = DAY;
const RUNNERS_MS = 30 * DAY;
/** Deletes count against the daily allowance of writes. What is left goes the next day. */
const MOST_ROWS = 10_000;

export function prune(now: number): SQL[] {
  const oldest = (table: string, where: SQL): SQL =>
    sql`DELETE FROM ${sql.raw(table)} WHERE rowid IN (SELECT rowid FROM ${sql.raw(table)} WHERE ${where} LIMIT ${MOST_ROWS})`;
  return [
    oldest('logs', sql`position < (SELECT max(id) + 1 FROM jobs WHERE ended_at < ${now - LOGS_MS}) * ${LOG_SPAN}`),
    oldest('jobs', sql`ended_at < ${now - HISTORY_MS} OR (result = 'withdrawn' AND ended_at < ${now - LOGS_MS})`),
    oldest('events', sql`at < iif(notable, ${now - HISTORY_MS}, ${now - BOOKKEEPING_MS})`),
    oldest('runners', sql`seen_at < ${now - RUNNERS_MS}`),
    oldest('people', sql`checked_at < ${now - DAY}`),
  ];
}
