import * as z from 'zod';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/gi;
// Node's timers overflow a little past 24 days.
const LONGEST = 24 * DAY;

/** Milliseconds in `90s`, `5m` or `2h0m0s`; NaN for anything else. */
export function millis(text: string): number {
  const trimmed = text.trim();
  if (trimmed === '' || trimmed.replace(PART, '') !== '') return NaN;
  const parts = [...trimmed.matchAll(PART)];
  return Math.round(parts.reduce((sum, [, n, unit = '']) => sum + Number(n) * (UNITS[unit.toLowerCase()] ?? NaN), 0));
}

/** `1h 5m`, `45s`: the two largest units, for people. */
export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / SECOND);
  const parts = [
    [Math.floor(seconds / 3600), 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ].filter(([count]) => count !== 0);
  return (
    parts
      .slice(0, 2)
      .map((part) => part.join(''))
      .join(' ') || '0s'
  );
}

const HINT = 'expected a duration with its unit, such as "90s", "5m" or "2h30m", of at most 24 days';

export const Duration = z
  .string(HINT)
  .max(40, { error: HINT, abort: true })
  .refine((text) => millis(text) <= LONGEST, HINT);
export const PositiveDuration = Duration.refine((text) => millis(text) !== 0, 'must be longer than zero');
