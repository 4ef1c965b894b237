// Sends an issue's writes to the forge: one at a time, in order, and paced.
import { eq } from 'drizzle-orm';
import { factsOf, loadCase } from '../ledger/cases.ts';
import type { LeasedWrite } from '../ledger/chores.ts';
import { bookWrite } from '../ledger/pace.ts';
import { outbox } from '../ledger/schema.ts';
import { SECOND } from '../protocol/duration.ts';
import { apply } from './apply.ts';
import type { Invocation } from './invocation.ts';
import { perform } from './perform.ts';
import { isPermanent, setBack } from './setbacks.ts';

/** A write whose turn is further off goes back, and a later tick sends it. */
const LONGEST_WAIT_MS = 20 * SECOND;

export async function sendWrite(run: Invocation, issue: number, row: LeasedWrite): Promise<void> {
  const { ledger } = run;
  const subject = await loadCase(ledger, issue);
  const itsRow = eq(outbox.id, row.id);
  const remove = ledger.db.delete(outbox).where(itsRow);

  const turn = await bookWrite(ledger, subject.host, run.now, run.now + LONGEST_WAIT_MS);
  if (!turn.booked) {
    await ledger.db
      .update(outbox)
      .set({ leasedAt: 0, notBefore: turn.at, tries: row.tries - 1 })
      .where(itsRow);
    return;
  }
  if (turn.at > run.now) {
    await run.world.sleep(turn.at - run.now);
    Object.assign(subject, await loadCase(ledger, issue));
  }

  try {
    const { event, also = [] } = (await perform(run, subject, row)) ?? {};
    if (event) await apply(run, subject, event, { also: [...also, remove] });
    else await ledger.batch([...also, remove]);
  } catch (error) {
    if (isPermanent(error))
      await apply(
        run,
        subject,
        { kind: 'write-refused', write: row.write.kind, message: error.message },
        { also: [remove] },
      );
    else await setBack(run, { table: 'outbox', id: row.id, host: subject.host, about: factsOf(subject).ref }, error);
  }
}
