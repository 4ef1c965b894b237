// The blockers that an issue's text names: after a phrase such as `Blocked by`, or below one that stands alone.
import { type Line, linesOf } from './lines.ts';
import { PARSE_LIMIT } from './markdown.ts';
import {
  elsewhere,
  type Home,
  issueLink,
  LEAD_IN,
  MENTION,
  type Mention,
  readMention,
  trackerKeyAtStart,
} from './mentions.ts';

/** `too-long` stands for whatever is named beyond the part of the text that is parsed. */
export type NamedBlocker = (Mention | { kind: 'too-long'; text: '' }) & { ticked: boolean };

const BLOCKED = 'blocked[ _-]?(?:by|on|until)';
const DEPENDS = 'depend(?:s|ent|ing)?[ _-]?(?:on|upon)';
const NOUNS = 'block(?:ers?|ed)|depend(?:s|ency|encies)|pre-?req(?:uisite)?s?';
/** These are common in prose, so they count only right before an issue's name, or with a colon. */
const VERBS =
  "requires|needs|(?:must )?wait(?:s|ing)? (?:for|on)|on hold until|(?:cannot|can['’]t|do not|don['’]t) (?:start|begin) (?:until|before)";
const PHRASE = [BLOCKED, DEPENDS, NOUNS, VERBS].join('|');

/** The words with which an issue speaks of itself, as in "This task is still blocked by". */
const SUBJECT =
  "this|it|it['’]s|we|is|are|issue|task|ticket|story|feature|work|change|fix|pr|one|also|still|currently|now|hard|note|status";
const MARKS = String.raw`(?:[^\p{L}#]|:\w{1,30}:){0,12}`;
const OBJECT = 'the following|these|issues|tasks|tickets|prs';
const REMARK = String.raw` ?\([a-z ]{1,20}\)`;
/** A sentence that begins with a phrase. It captures the phrase, any colon or dash, and the rest. */
const OPENING = new RegExp(
  String.raw`^${MARKS}(?:(?:${SUBJECT})[:,]? ){0,5}(${PHRASE})(?: ?(?:/|&|and) ?(?:${PHRASE}))?(?![\p{L}\d])` +
    `(?: (?:${OBJECT})){0,2}(?:${REMARK})?( ?[:?=–—→-]+)? ?(.*)$`,
  'iu',
);
const SENTENCE_END = /(?<=[.!?]) | [|·•] /;

const anyWordOf = (words: string): RegExp => new RegExp(String.raw`(?<![\w/-])(?:${words})(?![\w/-])`, 'i');

/** What follows one of these is related to the issue in some other way. */
const RELATIONS =
  'related|relates|blocks|blocking|unblocks|enables|(?:required|needed) (?:by|for)|dependents|part of|closes|fixes|resolves';
/** These also turn away from the blockers, but may just as well be words of an issue's title. */
const ASIDES =
  'no longer|not|see|cf|refs?|parent|epic|follow-?ups?|similar|like|unlike|which|but|was|were|previously|I have';
const RELATION = anyWordOf(RELATIONS);
const OTHER_RELATION = anyWordOf(`${RELATIONS}|${ASIDES}`);
const NO_BLOCKER = /^\W*(?:none|nothing|n\/a|no(?! (?!blocker|depend|known|other|response)))\b/i;
const LONGEST_RANGE = 50;

const MENTIONS = new RegExp(MENTION, 'gi');
const RUN_OF_MENTIONS = new RegExp(`${MENTION}(?:[ /]{1,3}${MENTION})*`, 'i');
const LIST_OF_MENTIONS = new RegExp(String.raw`${MENTION}(?:(?:[ ,&+]|and){1,6}(?:${MENTION}|[a-z]{2,10}-\d+))*`, 'i');
const BEFORE_MENTION = new RegExp(String.raw`^[^\p{L}\d#!]{0,8}${LEAD_IN}`, 'iu');
const SEPARATOR = /[,;]| (?:and|or|&|\+) /i;

/** How far to go in taking the words after a phrase for blockers. */
interface Reading {
  /** An issue's name may come after other words, as in `the migration in #4`. */
  anywhere: boolean;
  /** `ABC-12` is a tracker's key, and not a product's name. */
  keys: boolean;
  /** `4` is an issue. */
  numbers: boolean;
}

const is = (pattern: string, phrase: string): boolean => new RegExp(`^(?:${pattern})$`, 'i').test(phrase);

/** `labels`: the phrase has a colon after it, or stands alone. */
const readingOf = (phrase: string, labels: boolean): Reading => ({
  anywhere: labels || is(BLOCKED, phrase),
  keys: !is(VERBS, phrase),
  numbers: labels && is(`${BLOCKED}|${DEPENDS}`, phrase),
});

/** The first names in one entry of a list. Any later ones belong to its title or to a remark. */
function mentionsInEntry(entry: string, reading: Reading, home: Home): Mention[] {
  const bare = entry.replace(BEFORE_MENTION, '').trimEnd();
  const key = reading.keys ? trackerKeyAtStart(bare) : undefined;
  const run = RUN_OF_MENTIONS.exec(entry);
  const leads = run !== null && run.index <= entry.trimEnd().length - bare.length;
  const isNumber = reading.numbers && /^\d+$/.test(bare);
  const written = isNumber ? [bare] : run && (leads || reading.anywhere) ? (run[0].match(MENTIONS) ?? []) : [];
  const found = written.flatMap((text) => readMention(text, home) ?? []);
  // In `ABC-12 (#4)` the key is only another name for the issue.
  return key && found.length === 0 ? [elsewhere(key)] : found;
}

function mentionsIn(words: string, reading: Reading, home: Home): Mention[] {
  if (NO_BLOCKER.test(words)) return [];
  const withoutRemarks = words.replace(/\([^()]*\)/g, (remark) => (OTHER_RELATION.test(remark) ? '' : remark));
  const [list = ''] = withoutRemarks.split(OTHER_RELATION, 1);
  const [first = [], ...others] = list.split(SEPARATOR).map((entry) => mentionsInEntry(entry, reading, home));
  return first.length > 0 || reading.anywhere ? [...first, ...others.flat()] : [];
}

/** An item of a list names its blockers side by side, before or after their title. */
function mentionsInItem(item: string, reading: Reading, home: Home): Mention[] {
  if (NO_BLOCKER.test(item) || item.replace(/^\W+/, '').search(OTHER_RELATION) === 0) return [];
  const [words = ''] = item.split(RELATION, 1);
  return mentionsIn(LIST_OF_MENTIONS.exec(words)?.[0] ?? words, reading, home);
}

/** Writes out `#4-#6` and `#4/#5` as lists. */
const withoutRanges = (text: string): string =>
  text
    .replace(/(?<=\d)\/(?=#\d)/g, ', ')
    .replace(/(?<![\w/])#(\d{1,9})[–-]#(\d{1,9})\b/g, (range, from: string, to: string) => {
      const length = Number(to) - Number(from) + 1;
      return length > 0 && length <= LONGEST_RANGE
        ? Array.from({ length }, (_, at) => `#${Number(from) + at}`).join(', ')
        : range;
    });

/** A heading, or a line such as `Depends on:`, with what stands below it. */
interface Section {
  title: Line;
  /** Null if it lists something else, such as the issues that this one blocks. */
  reading: Reading | null;
  /** Whether a paragraph right below it is its answer, as in an issue form, rather than prose about it. */
  answered: boolean;
}

function covers({ title }: Section, line: Line, previous: Line): boolean {
  if (title.heading) return !line.heading || line.heading > title.heading;
  if (line.heading) return false;
  if (title.depth > 0) return line.block === title.block && line.depth > title.depth;
  // The rest of its paragraph, and then one list or paragraph.
  return line.block === previous.block || previous === title;
}

function sectionOpenedBy(title: Line): Section | null {
  const [, phrase, , rest] = OPENING.exec(title.text) ?? [];
  if (phrase && !/[\p{L}\d]/u.test(rest ?? ''))
    return { title, reading: readingOf(phrase, true), answered: is(`${BLOCKED}|${DEPENDS}`, phrase) };
  const isTitle = title.heading > 0 || title.text.endsWith(':') || /^[a-z]+(?: [a-z]+)?$/i.test(title.text);
  const isOther = isTitle && OTHER_RELATION.test(title.text) && !NO_BLOCKER.test(title.text);
  return isOther && !RUN_OF_MENTIONS.test(title.text) ? { title, reading: null, answered: false } : null;
}

function mentionsInLine(line: Line, section: Section | undefined, previous: Line, home: Home): Mention[] {
  return withoutRanges(line.text)
    .split(SENTENCE_END)
    .flatMap((sentence, at) => {
      const [, phrase, colon, rest = ''] = OPENING.exec(sentence) ?? [];
      const named = phrase ? mentionsIn(rest, readingOf(phrase, colon !== undefined), home) : [];
      if (named.length > 0 || at > 0 || !section?.reading) return named;
      if (line.depth > 0) return mentionsInItem(sentence, section.reading, home);
      const anywhere = section.answered && previous === section.title;
      return mentionsIn(sentence, { ...section.reading, anywhere }, home);
    });
}

function readLines(lines: Line[], home: Home): NamedBlocker[] {
  let sections: Section[] = [];
  return lines.flatMap((line, at) => {
    const previous = lines[at - 1] ?? line;
    sections = sections.filter((section) => covers(section, line, previous));
    const opened = sectionOpenedBy(line);
    if (!opened)
      return mentionsInLine(line, sections.at(-1), previous, home).map((each) => ({ ...each, ticked: line.ticked }));
    // A title ends the one before it, unless that is a heading or an outer item of its list.
    sections = [...sections.filter(({ title }) => title.heading > 0 || title.depth < line.depth), opened];
    return [];
  });
}

/**
 * A loose test on the raw text, which spares nearly every body the parser. The phrase must be able to begin a sentence,
 * and must not run on into words with no number or link among them.
 */
const ANY_PHRASE = PHRASE.replaceAll('[ _-]?', '[ *_-]{0,5}');
const MAY_NAME_BLOCKER = new RegExp(
  String.raw`(${ANY_PHRASE})(?![a-z])(?<=(?:^|[\n.!?|·•>\]:]|\b(?:${SUBJECT}))[^a-z]{0,40}\1)` +
    String.raw`(?! (?!and|${OBJECT})[a-z][^\d[<|\n]{0,500}(?:\n|$))`,
  'i',
);
const LINE_WITH_PHRASE = new RegExp(String.raw`^[ \t>#*_+-]{0,12}(?:${BLOCKED}|${DEPENDS})`, 'im');

const identity = (blocker: NamedBlocker): string =>
  blocker.kind === 'issue' ? `${blocker.repo ?? ''}#${blocker.number}`.toLowerCase() : blocker.text;

/** Each once, in the order of the text, and never the issue itself. */
export function blockersIn(body: string, home: Home): NamedBlocker[] {
  if (!MAY_NAME_BLOCKER.test(body)) return [];
  const lines = linesOf(body.slice(0, PARSE_LIMIT), (href) => issueLink(href, home));
  const found = new Map<string, NamedBlocker>();
  for (const blocker of readLines(lines, home))
    if (found.get(identity(blocker))?.ticked !== false) found.set(identity(blocker), blocker);
  found.delete(`#${home.number}`);
  const unread = LINE_WITH_PHRASE.test(body.slice(PARSE_LIMIT));
  return [...found.values(), ...(unread ? [{ kind: 'too-long', text: '', ticked: false } as const] : [])];
}
