import { sql } from 'drizzle-orm';
import { anyDue, type Due, whatIsDue } from '../ledger/chores.ts';
import { liveJob } from '../ledger/conditions.ts';
import { DOWN_AFTER_MS } from '../ledger/leases.ts';
import { prune } from '../ledger/retention.ts';
import { DAY, SECOND } from '../protocol/duration.ts';
import type { Invocation } from './invocation.ts';

const ALIVE_EVERY_MS = 20 * SECOND;

/** The cron trigger. It starts the refreshes that are due, and sends one message if there is anything to do. */
export async function tick(run: Invocation): Promise<void> {
  const { ledger, pending, clock } = run;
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
  if (due && anyDue(due)) pending.due = true;
  if (expired.length > 0) pending.rings.add('work');
  if (pruning.length > 0) await ledger.batch(prune(now));
}
