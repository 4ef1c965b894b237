// Follows a job's process through its journal, whether this runner started it or an earlier one did.
import type { ChildProcess } from 'node:child_process';
import { type JournalEntry, readJournal } from '../job/journal.ts';
import { isAlive } from '../system/processes.ts';

const POLL_MS = 100;

/** Yields the journal whenever it may have changed, until its process is gone. */
export async function* follow(
  folder: string,
  child: ChildProcess | null,
  leaving: AbortSignal,
): AsyncGenerator<JournalEntry> {
  let changed = Promise.withResolvers<void>();
  const wake = (): void => changed.resolve();
  const polling = child ? undefined : setInterval(wake, POLL_MS);
  child?.on('message', wake).on('exit', wake).on('error', wake);
  leaving.addEventListener('abort', wake);
  try {
    for (;;) {
      leaving.throwIfAborted();
      changed = Promise.withResolvers();
      const known = child ? null : readJournal(folder);
      // Looked at before the journal, so that a last entry made just before the exit is not missed.
      const alive = child
        ? child.pid !== undefined && child.exitCode === null && child.signalCode === null
        : known !== null && isAlive(known.process);
      const entry = readJournal(folder);
      if (entry) yield entry;
      if (!alive) return;
      await changed.promise;
    }
  } finally {
    clearInterval(polling);
    leaving.removeEventListener('abort', wake);
  }
}
