// Titles, reasons and logs are other people's text. None of it may steer the terminal.
import { stripVTControlCharacters } from 'node:util';
import { oneLine } from '../../../src/protocol/text.ts';

const STEERING = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** The text without escape codes, control characters or changes of direction. Lines and tabs stay. */
export const inert = (text: string): string =>
  stripVTControlCharacters(text).replace(/\r\n?/g, '\n').replace(STEERING, '');

export const inertLine = (text: string): string => oneLine(inert(text));

/** JSON that parses to the same value, with the characters that JSON itself leaves raw escaped too. */
export const inertJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(
    STEERING,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export const dollars = (amount: number): string => `$${amount.toFixed(2)}`;

export const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const issueName = ({ repo, number }: { repo: string; number: number | null }): string =>
  number === null ? repo : `${repo}#${number}`;

/** `2026-03-01 21:05:09`, in the local time zone. */
export function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}
