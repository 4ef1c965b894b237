// The one place that decides what a failed task means.
import { HostError, hasFault, isPermanent } from '../host/error.ts';
import type { TaskTable } from '../ledger/conditions.ts';
import type { Statement } from '../ledger/ledger.ts';
import type { HostRow } from '../ledger/schema.ts';
import { backOff, pauseHost } from '../ledger/tasks.ts';
import { clip } from '../protocol/text.ts';
import type { Invocation } from './invocation.ts';
import { describe, log } from './log.ts';

interface FailedTask {
  table: TaskTable;
  id: number;
  host: HostRow;
  /** What the message is about, such as `acme/api#12`. */
  about: string;
}

/** Logs the error, and has the task tried again later. */
export async function recordFailure(
  run: Invocation,
  { table, id, host, about }: FailedTask,
  error: unknown,
  also: Statement[] = [],
): Promise<void> {
  const details = describe(error);
  const expected = error instanceof HostError;
  log(expected ? 'warn' : 'error', 'A task failed', {
    table,
    about,
    ...(expected ? { error: details.error } : details),
  });

  const kind = isPermanent(error) || hasFault(error, 'unauthorized') ? 'setup' : 'outage';
  const until = expected ? error.retryAt : null;
  // An App's limits are per installation, so one owner's must not hold up the others.
  const sharesLimit = hasFault(error, 'rate-limited') && !host.login.endsWith('[bot]');
  await run.ledger.batch([
    ...also,
    backOff(table, id, { kind, message: clip(`${about}: ${details.error}`, 1000) }, run.now, until),
    ...(sharesLimit ? [pauseHost(host.origin, until ?? 0)] : []),
  ]);
}
