// Tells a usage limit, a lapsed login and an outage from a failure that will not pass, by what providers say.
import { DAY, HOUR, millis, MINUTE } from '../../src/protocol/duration.ts';
import { clip, oneLine } from '../../src/protocol/text.ts';
import type { Ending } from './harness.ts';

const anyOf = (...wordings: RegExp[]): RegExp => new RegExp(wordings.map(({ source }) => source).join('|'), 'i');

const USAGE_LIMIT = anyOf(
  /\b(?:hit|reached|exceeded) your (?:[\w-]+ ){0,4}(?:limits?|quota)\b/,
  /\b(?:usage|session|weekly|\d+-hour|key|billing[ _]hard|spend(?:ing)?)[ _]limit[ _](?:has been )?(?:reached|exceeded)/,
  /\b(?:quota|budget)[ _](?:has been )?exceeded|insufficient_quota/,
  /credit balance is too low|out of (?:extra usage|credits)/,
);
const LAPSED_LOGIN = anyOf(
  /\bnot logged in\b|please run \/login|authentication[ _](?:error|failed|required)/,
  /invalid (?:x-)?api[ -]key|api[ _]key (?:is )?(?:not valid|expired)|API_KEY_INVALID/,
  /token (?:has )?expired|token included in the request is (?:invalid|expired)/,
);

const STATUS = /\b(?:status|API Error):? (\d{3})\b/i;

export const isUsageLimit = (message: string): boolean => USAGE_LIMIT.test(message);

export function usageLimit(message: string, until = resetTime(message, new Date())): Ending {
  return { kind: 'paused', reason: `usage limit: ${shortened(message)}`, until };
}

/** A refusal of the request itself, which would be repeated at the same price. The others are about the account or the moment. */
const isLasting = (status: number | null | undefined): boolean =>
  !!status && status >= 400 && status < 499 && ![401, 402, 408, 409, 424, 425, 429].includes(status);

/** What a provider's error means for the job. `remedy` says how to log in again. */
export function providerFailure(message: string, given: number | null | undefined, remedy: string): Ending {
  const status = given ?? Number(STATUS.exec(message)?.[1]);
  if (status === 402 || isUsageLimit(message)) return usageLimit(message);
  if (status === 401 || LAPSED_LOGIN.test(message))
    return { kind: 'paused', reason: `the login was refused (${shortened(message)}). ${remedy}`, until: null };
  // Unlike an outage, a crash costs the issue an attempt.
  if (isLasting(status)) return { kind: 'crashed', reason: `the provider refused the request: ${shortened(message)}` };
  return { kind: 'outage', reason: shortened(message) };
}

const shortened = (message: string): string => clip(oneLine(message), 500);

/** When a limit ends, if its message says so. A time of day is read in this machine's zone unless it says UTC. */
export function resetTime(message: string, now: Date): number | null {
  const [, epoch] = /\|(\d{10})\b/.exec(message) ?? [];
  if (epoch) return Number(epoch) * 1000;

  const [, day, clock] = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(message) ?? [];
  // A spending limit can be raised at any time, so the month's end is not waited for.
  if (day) return Math.min(Date.parse(`${day}T${clock}Z`), now.getTime() + HOUR);

  const [, span] = /(?:again|resets?) in ((?:\d+(?:\.\d+)? ?(?:ms|[dhms])[a-z]*[ ,]*)+)/i.exec(message) ?? [];
  if (span) return now.getTime() + millis(span.replace(/(ms|[dhms])[a-z]*,?/gi, '$1')) || null;

  const [, date, hour, minute = '00', half, utc] =
    /(?:again at|resets?(?: at)?) (?:([a-z]{3} \d+)\w*,? (?:\d{4},? |at )?)?(\d+)(?::(\d\d))? ?([ap]m)( \(?UTC)?/i.exec(
      message,
    ) ?? [];
  if (!hour) return null;
  const on = (when: string): number => Date.parse(`${when} ${hour}:${minute} ${half}${utc ? ' UTC' : ''}`);
  const candidates = date
    ? [0, 1].map((years) => on(`${date} ${now.getFullYear() + years}`))
    : [-1, 0, 1, 2].map((days) => on(new Date(now.getTime() + days * DAY).toDateString()));
  // Messages round down, so the limit may last to the end of the minute that they name.
  const reset = candidates.map((time) => time + MINUTE).find((time) => time > now.getTime());
  return reset !== undefined && reset - now.getTime() < 32 * DAY ? reset : null;
}
