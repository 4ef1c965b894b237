// What each cron tick writes and reads.
import { sql } from 'drizzle-orm';
import { DAY, SECOND } from '../protocol/duration.ts';
import { type Clock, liveJob } from './conditions.ts';
import { DOWN_AFTER_MS } from './leases.ts';
import type { Ledger } from './ledger.ts';
import { anyDue, type Due, whatIsDue } from './tasks.ts';

const ALIVE_EVERY_MS = 20 * SECOND;

/** Notes that the Worker is up, and starts the refreshes that are due. */
export async function recordTick(
  ledger: Ledger,
  clock: Clock,
): Promise<Record<'workIsDue' | 'leaseExpired' | 'pruningIsDue', boolean>> {
  const { now } = clock;
  const [, , pruning = [], [due] = [], expired = []] = await ledger.batch<Due>([
    sql`UPDATE ledger SET up_since = iif(alive_at < ${now - DOWN_AFTER_MS}, ${now}, up_since), alive_at = ${now}
      WHERE alive_at < ${now - ALIVE_EVERY_MS}`,
    // Cron fires a little early as often as late, and a refresh that is still reading is not started again.
    sql`UPDATE scopes SET cycle = cycle + 1, polled_through = 0, refresh_at = ${now} + every_ms
      WHERE active AND NOT stopped AND refresh_at - min(every_ms / 10, ${5 * SECOND}) <= ${now}
        AND polled_through IS NULL`,
    sql`UPDATE ledger SET pruned_at = ${now} WHERE pruned_at < ${now - DAY} RETURNING id`,
    whatIsDue(clock, true),
    sql`SELECT id FROM jobs WHERE ${liveJob} AND state IN ('leased', 'running', 'finishing') AND leased_until < ${now} LIMIT 1`,
  ]);
  return {
    workIsDue: due !== undefined && anyDue(due),
    leaseExpired: expired.length > 0,
    pruningIsDue: pruning.length > 0,
  };
}
