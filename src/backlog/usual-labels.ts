// What labels usually mean, in the spellings of well-known projects and of the forges' default sets.
import { Tier } from '../protocol/vocabulary.ts';

/** Only the words, so that `🔥 Priority/High`, `priority::high` and `[Priority] High` are all `priority high`. */
const wordsOf = (label: string): string =>
  label
    .toLowerCase()
    .replace(/(?<!\S):[\w+-]+:|\d\ufe0f?\u20e3|['’]/g, '')
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim();

/** The words for each tier, most urgent first. */
const LEVELS = [
  ['critical', 'critical urgent', 'urgent', 'highest', 'very high', 'top', 'blocker', 'immediate', 'emergency'],
  ['high', 'important', 'important soon', 'major'],
  ['medium', 'med', 'mid', 'normal', 'moderate', 'important longterm'],
  ['low', 'minor', 'backlog'],
  ['lowest', 'very low', 'trivial', 'chore', 'nice to have', 'wishlist', 'awaiting more evidence'],
];
const NUMBERED = /^(?:(?:priority|prio|pri) ?p?|(?:tier |mode |autonomy )?p) ?(\d)(?: (.+))?$/;
/** `high` alone could be an effort or a risk, so most levels need a word for priority beside them. */
const WORDED = /^(?:priority|prio|pri|p|urgency) (.+)$|^(.+) (?:priority|prio|pri)$|^(critical|urgent)$/;

const levelOf = (words = ''): number => LEVELS.findIndex((names) => names.includes(words));

export function usualTier(label: string): Tier | null {
  const words = wordsOf(label);
  const [, digit, rest] = NUMBERED.exec(words) ?? [];
  if (!digit) return Tier.options[levelOf(WORDED.exec(words)?.slice(1).find(Boolean))] ?? null;
  // Some projects count upwards, as in `p5-urgent`. Where the number and the word are far apart, the word is right.
  const [number, level] = [Number(digit), levelOf(rest)];
  return Tier.options[level >= 0 && Math.abs(level - number) > 1 ? level : number] ?? null;
}

const GROUP = /^(?:status|state|s|reviewed|resolution|r|triage|closed|type|kind|meta|do not merge) /;
const WANTED = '(?:more )?(?:info|information|details|feedback|clarification|repro|reproduction|decision|discussion)';
const NOT_NOW = new RegExp(
  `^(?:${[
    '(?:wont|will not) ?(?:fix|do|implement)|not planned|declined|rejected|out of scope|abandoned|obsolete',
    'duplicate|invalid|spam|not a bug|by design|works as intended|not reproducible|(?:cannot|cant) reproduce',
    'blocked(?: .+)?|(?:on ?)?hold|paused|postponed|deferred|later|someday|icebox|not now|not ready',
    `(?:needs?|requires) ${WANTED}|needinfo|${WANTED} (?:needed|required)`,
    `(?:awaiting|waiting (?:for|on)) (?:${WANTED}|(?:author|reporter|user|upstream|response|reply)(?: .+)?)`,
  ].join('|')})$`,
);

export const saysNotNow = (label: string): boolean => NOT_NOW.test(wordsOf(label).replace(GROUP, ''));
