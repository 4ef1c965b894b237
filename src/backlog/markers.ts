import { RESERVATION_MARKER, RESERVATION_MS } from '../protocol/reservation.ts';
import { type Outcome, parseOutcome } from '../protocol/outcome.ts';
import type { Comment } from './issue.ts';
import { visibleText } from './visible.ts';

const RELEASE_MARKER = '<!-- ward-agent-reservation-released -->';
/** Ends everything that Sluice writes. A person who quotes it puts `>` in front, or text after. */
const SIGNATURE = /(?:^|\n)<!-- sluice:(\w+):[\w-]+ -->\s*$/;
const COMMAND = /^\/sluice[ \t]+(retry|cancel|approve)\b([\s\S]*)/i;

export const signature = (ledger: string, write: string): string => `<!-- sluice:${ledger}:${write} -->`;

export const isSigned = (text: string): boolean => /<!-- sluice:\w+:[\w-]+ -->/.test(text);
export const unsigned = (text: string): string => text.replace(SIGNATURE, '').trimEnd();

export type Command =
  { kind: 'retry'; guidance: string | null; fresh: boolean } | { kind: 'cancel' } | { kind: 'approve' };

export type Meaning =
  | { kind: 'reservation' }
  | { kind: 'release' }
  | { kind: 'outcome'; outcome: Outcome }
  | { kind: 'command'; command: Command }
  /** Written by Sluice, and none of the above. */
  | { kind: 'notice' }
  | { kind: 'prose' };

export type Marked = Comment & Meaning & { ledger: string | null };

/** What a comment would mean if its author is trusted. */
export function mark(note: Comment): Marked {
  const ledger = SIGNATURE.exec(note.body)?.[1] ?? null;
  return { ...note, ...meaningOf(note.body, ledger !== null), ledger };
}

function meaningOf(body: string, bySluice: boolean): Meaning {
  const lines = new Set(body.split('\n').map((line) => line.trim()));
  if (lines.has(RELEASE_MARKER)) return { kind: 'release' };
  if (lines.has(RESERVATION_MARKER)) return { kind: 'reservation' };
  // Sluice may post as a trusted person, so nothing that it wrote is a command.
  const command = bySluice ? null : commandIn(body);
  if (command) return { kind: 'command', command };
  // A reply that quotes an outcome and adds words of its own is a person talking.
  const unquoted = body.replace(/^[ \t]*>.*$/gm, '');
  const outcome = parseOutcome(unquoted.trim() === '' ? body : unquoted);
  if (outcome) return { kind: 'outcome', outcome };
  return { kind: bySluice ? 'notice' : 'prose' };
}

function commandIn(body: string): Command | null {
  const [, word, rest = ''] = COMMAND.exec(body.trim()) ?? [];
  const verb = word?.toLowerCase();
  if (verb === 'cancel' || verb === 'approve') return { kind: verb };
  if (verb !== 'retry') return null;
  const words = rest.replace(/^\s*--fresh\b/, '');
  const guidance = visibleText(words.replace(/^[\s:,]+/, ''), { trusted: true }).trim();
  return { kind: verb, guidance: guidance || null, fresh: words !== rest };
}

export const expiryOf = (reservation: Comment): number => reservation.createdAt + RESERVATION_MS;
