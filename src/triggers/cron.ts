import { recordTick } from '../ledger/clock.ts';
import { prune } from '../ledger/retention.ts';
import type { Invocation } from '../runtime/invocation.ts';

/** The cron trigger. It starts the refreshes that are due, and sends one message if there is anything to do. */
export async function tick({ ledger, pending, clock }: Invocation): Promise<void> {
  const { workIsDue, leaseExpired, pruningIsDue } = await recordTick(ledger, clock);
  if (workIsDue) pending.due = true;
  if (leaseExpired) pending.signals.add('work');
  if (pruningIsDue) await ledger.batch(prune(clock.now));
}
