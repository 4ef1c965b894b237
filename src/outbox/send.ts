// Sends an issue's writes: one at a time, in order, and paced. What comes of each is stored for the next reconcile.
import { isPermanent } from '../host/error.ts';
import { loadIssue, reloadIssue } from '../ledger/context.ts';
import { bookWrite, postponeWrite, removeWrite, storeWriteResult } from '../ledger/outbox.ts';
import type { LeasedWrite } from '../ledger/tasks.ts';
import { SECOND } from '../protocol/duration.ts';
import { recordFailure } from '../runtime/failures.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { perform, type Performed } from './perform.ts';

/** A write whose turn is further off goes back, and a later tick sends it. */
const LONGEST_WAIT_MS = 20 * SECOND;

export async function sendWrite(run: Invocation, issue: number, row: LeasedWrite): Promise<void> {
  const { ledger } = run;
  const context = await loadIssue(ledger, issue);
  const turn = await bookWrite(ledger, context.host, run.now, run.now + LONGEST_WAIT_MS);
  if (!turn.booked) {
    await ledger.batch([postponeWrite(row.id, turn.at)]);
    return;
  }
  if (turn.at > run.now) {
    await run.world.sleep(turn.at - run.now);
    await reloadIssue(ledger, context);
  }

  const refused = (error: unknown): Performed | Promise<never> =>
    isPermanent(error)
      ? { result: { kind: 'write-refused', write: row.write.kind, message: error.message } }
      : Promise.reject(error);
  try {
    const { result, also = [] } = (await perform(run, context, row).catch(refused)) ?? {};
    await ledger.batch([...also, ...(result ? [storeWriteResult(row.id, result)] : []), removeWrite(row.id)]);
  } catch (error) {
    await recordFailure(run, { table: 'outbox', id: row.id, host: context.host, about: context.issue.key }, error);
  }
}
