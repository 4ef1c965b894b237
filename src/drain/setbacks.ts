// The one place that decides what a failed chore means.
import { eq, sql, type SQLWrapper } from 'drizzle-orm';
import { ForgeError } from '../forge/error.ts';
import { backOff } from '../ledger/chores.ts';
import type { ChoreTable } from '../ledger/conditions.ts';
import { type HostRow, hosts } from '../ledger/schema.ts';
import { clip } from '../protocol/text.ts';
import type { Invocation } from './invocation.ts';
import { describe, log } from './log.ts';

export const isFault = (error: unknown, ...faults: ForgeError['fault'][]): error is ForgeError =>
  error instanceof ForgeError && faults.includes(error.fault);

export const isPermanent = (error: unknown): error is ForgeError =>
  isFault(error, 'forbidden', 'not-found', 'rejected');

interface Chore {
  table: ChoreTable;
  id: number;
  host: HostRow;
  /** What the message is about, such as `acme/api#12`. */
  about: string;
}

export async function setBack(
  run: Invocation,
  { table, id, host, about }: Chore,
  error: unknown,
  also: SQLWrapper[] = [],
): Promise<void> {
  const { ledger, now } = run;
  const details = describe(error);
  const expected = error instanceof ForgeError;
  log(expected ? 'warn' : 'error', 'A chore failed', {
    table,
    about,
    ...(expected ? { error: details.error } : details),
  });

  const kind = isPermanent(error) || isFault(error, 'unauthorized') ? 'setup' : 'outage';
  const until = expected ? error.retryAt : null;
  // An App's limits are per installation, so one owner's must not hold up the others.
  const sharesLimit = isFault(error, 'rate-limited') && !host.login.endsWith('[bot]');
  const pause = { pausedUntil: sql`max(paused_until, ${until ?? 0})` };
  await ledger.batch([
    ...also,
    backOff(table, id, { kind, message: clip(`${about}: ${details.error}`, 1000) }, now, until),
    ...(sharesLimit ? [ledger.db.update(hosts).set(pause).where(eq(hosts.origin, host.origin))] : []),
  ]);
}
