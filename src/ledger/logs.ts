// Jobs' output, in chunks.
import { between, eq, type SQL, sql } from 'drizzle-orm';
import type { Output } from '../protocol/endpoints.ts';
import type { Ledger, Statement } from './ledger.ts';
import { jobs, LOG_SPAN, logs } from './schema.ts';

/** The most of one job's log that the ledger keeps, apart from its end. */
const LOG_LIMIT = 1024 * 1024;
const LOG_CUT = '\n[sluice] Only the end of this log is still to come. The runner has all of it.\n';
const CHUNKS_PER_READ = 50;

/** `beats` is a table of a heartbeat's jobs, and `leaseHolds` joins it to `jobs`. */
export const appendLogs = (beats: SQL, leaseHolds: SQL): Statement => sql`INSERT OR REPLACE INTO logs (position, text)
  SELECT jobs.id * ${LOG_SPAN} + (value ->> '$.log.offset'),
    (value ->> '$.log.text') || iif(jobs.logged + length(value ->> '$.log.text') < ${LOG_LIMIT}, '', ${LOG_CUT})
  FROM ${beats} CROSS JOIN jobs WHERE ${leaseHolds} AND value ->> 'log' IS NOT NULL AND jobs.logged < ${LOG_LIMIT}`;

export const appendLogEnd = (job: number, { offset, text }: { offset: number; text: string }): Statement =>
  sql`INSERT OR REPLACE INTO logs (position, text) VALUES (${job * LOG_SPAN + offset}, ${text})`;

/** Null if there is no such job. */
export async function readLog({ db }: Ledger, id: number, from: number): Promise<Output<'log'> | null> {
  // The job is read first: once it has ended, all of its log is there.
  const job = await db.select({ endedAt: jobs.endedAt }).from(jobs).where(eq(jobs.id, id)).get();
  if (!job) return null;
  const chunks = await db
    .select()
    .from(logs)
    .where(between(logs.position, id * LOG_SPAN + from, (id + 1) * LOG_SPAN - 1))
    .orderBy(logs.position)
    .limit(CHUNKS_PER_READ);
  const last = chunks.at(-1);
  return {
    text: chunks.map(({ text }) => text).join(''),
    next: last ? (last.position % LOG_SPAN) + 1 : from,
    ended: job.endedAt !== null && chunks.length < CHUNKS_PER_READ,
  };
}
