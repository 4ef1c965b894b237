// Writes that wait to be sent, and the turns in which a host takes them.
import { sql } from 'drizzle-orm';
import type { WriteResult } from '../workflow/writes.ts';
import type { Ledger, Statement } from './ledger.ts';
import type { HostRow } from './schema.ts';

// GitHub allows 80 content-creating calls a minute and 500 an hour. At one write a second, a burst of 100 that
// refills every nine seconds stays under both.
const BURST = 100;
const REFILL_INTERVALS = 9;

/** Books the host's next turn to write if it comes before `latest`, and says when the turn is. */
export async function bookWrite(
  ledger: Ledger,
  host: HostRow,
  now: number,
  latest: number,
): Promise<{ at: number; booked: boolean }> {
  if (host.writeIntervalMs === 0) return { at: now, booked: true };
  const refill = host.writeIntervalMs * REFILL_INTERVALS;
  const turn = sql`max(${now}, next_write_at, writes_restored_at - ${(BURST - 1) * refill})`;
  const [next] = await ledger.batch<{ at: number }>([
    sql`SELECT ${turn} AS at FROM hosts WHERE origin = ${host.origin}`,
    sql`UPDATE hosts SET next_write_at = ${turn} + write_interval_ms, writes_restored_at = max(${turn}, writes_restored_at) + ${refill}
      WHERE origin = ${host.origin} AND ${turn} <= ${latest}`,
  ]);
  const at = next?.[0]?.at ?? now;
  return { at, booked: at <= latest };
}

/** Gives back a write that was leased and not tried. */
export const postponeWrite = (id: number, until: number): Statement =>
  sql`UPDATE outbox SET leased_at = 0, not_before = ${until}, tries = tries - 1 WHERE id = ${id}`;

export const removeWrite = (id: number): Statement => sql`DELETE FROM outbox WHERE id = ${id}`;

/** Must come before `removeWrite` in its batch. Should two invocations have sent one write, only one result is kept. */
export const storeWriteResult = (id: number, result: WriteResult): Statement => sql`UPDATE issues
  SET write_results = json_insert(write_results, '$[#]', json(${JSON.stringify(result)})), dirty = dirty + 1
  WHERE id = (SELECT issue_id FROM outbox WHERE id = ${id})`;

/** For the batch that commits the oldest results' events. */
export const dropWriteResults = (issue: number, count: number): Statement => sql`UPDATE issues
  SET write_results = (SELECT json_group_array(json(value)) FROM json_each(write_results) WHERE key >= ${count}) WHERE id = ${issue}`;

/** Changes nothing if the host has been given another token since. */
export const storeLogin = ({ origin, fingerprint }: HostRow, login: string): Statement =>
  sql`UPDATE hosts SET login = ${login} WHERE origin = ${origin} AND fingerprint = ${fingerprint}`;

/** The issue is reconciled too, in case someone else reserved it a moment earlier. */
export const storeReservation = (issue: number, comment: number): Statement =>
  sql`UPDATE issues SET reservation_comment = ${comment}, comments = max(comments, 1), dirty = dirty + 1 WHERE id = ${issue}`;
