import { sql } from 'drizzle-orm';
import type { Ledger } from './ledger.ts';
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
