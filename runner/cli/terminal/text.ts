// Titles, reasons and logs are other people's text. None of it may steer the terminal.
import { printable, STEERING } from '../../../src/protocol/display.ts';
import { oneLine } from '../../../src/protocol/text.ts';

export const printableLine = (text: string): string => oneLine(printable(text));

/** JSON that parses to the same value, with the characters that JSON itself leaves raw escaped too. */
export const printableJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(
    STEERING,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** `2026-03-01 21:05:09`, in the local time zone. */
export function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}
