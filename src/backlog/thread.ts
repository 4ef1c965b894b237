// What the trusted comments on an issue add up to, as one ledger sees them. Threads are oldest first.
import { expiryOf, type Marked } from './markers.ts';

type Of<Kind extends Marked['kind']> = Extract<Marked, { kind: Kind }>;

export type CommandComment = Of<'command'>;

export interface Reader {
  ledger: string;
  /** The newest comment that it has already acted on. */
  lastCommentId: number;
}

/** Commands not yet acted on. Another tool's outcome has answered those before it. */
export function newCommands(thread: Marked[], { ledger, lastCommentId }: Reader): CommandComment[] {
  const answered = thread.findLast((note) => note.kind === 'outcome' && note.ledger !== ledger)?.id ?? 0;
  return thread.filter((note) => note.kind === 'command').filter(({ id }) => id > Math.max(lastCommentId, answered));
}

/** An outcome from another tool or ledger that no retry or new attempt has followed. */
export function standingOutcome(thread: Marked[], { ledger, lastCommentId }: Reader): Of<'outcome'> | null {
  const last = thread.findLast(
    (note) =>
      note.kind === 'outcome' ||
      note.kind === 'reservation' ||
      (note.kind === 'command' && note.command.kind === 'retry'),
  );
  return last?.kind === 'outcome' && last.ledger !== ledger && last.id > lastCommentId ? last : null;
}

/** Someone else's reservation that holds, and is older than any of this ledger's. */
export function rivalReservation(thread: Marked[], ledger: string, now: number): Of<'reservation'> | null {
  const ended = thread.findLastIndex((note) => note.kind === 'release' || note.kind === 'outcome');
  const [earliest] = thread
    .slice(ended + 1)
    .filter((note) => note.kind === 'reservation')
    .filter((note) => expiryOf(note) > now);
  return earliest && earliest.ledger !== ledger ? earliest : null;
}
