// The ways in which people write the name of an issue or a pull request, and what each stands for.
import { clip, sameName } from '../protocol/text.ts';

/** The issue whose text is being read. */
export interface Home {
  /** `owner/name`. */
  repo: string;
  number: number;
  /** The addresses of its host. A server behind a proxy may call itself by another than the config does. */
  roots: string[];
}

export type Mention =
  /** On the same host. `repo` is null for the issue's own. */
  | { kind: 'issue'; repo: string | null; number: number }
  /** On another host or in another tracker. Such an address is only ever shown, never fetched. */
  | { kind: 'elsewhere'; text: string };

/** No part may be `..`, since these become the path of a request. */
const NAME = String.raw`(?!\.+(?![\w.-]))[\w.-]{1,100}`;
const NOUN = 'issue|ticket|task|bug|pr|pull request';
const URL_TEXT = String.raw`https?://[^\s,<>()]*[^\s,<>().;:!?]`;

/** `#2`, `!2`, `owner/repo#2`, `repo#2`, `GH-2`, `issue 2` or any address. */
export const MENTION = String.raw`(?<![\w./#&-])(?:${URL_TEXT}|(?:(?:${NAME}/)?${NAME})?[#!]\d+\b|(?:gh-|(?:${NOUN}) )\d+\b(?!\.\d))`;
/** Words that may stand before a mention without making it part of a sentence. */
export const LEAD_IN = String.raw`(?:(?:the|both|upstream|open|(?:${NOUN})s?):? ){0,3}`;

const SHORT = new RegExp(String.raw`^(?:(?:${NOUN}) ?#?|gh-|(?:(${NAME})/)?(${NAME})?[#!]|)(\d+)$`, 'i');
const ISSUE_PATH = new RegExp(String.raw`^(${NAME}/${NAME})/(?:issues|pulls?)/(\d+)(?![a-z\d])`);
const ANY_TRACKER =
  /\/(?:issues?|pulls?|pull-requests|merge_requests|work_items|discussions|tickets?|bugs?|browse)\/(?:[a-z]\w*-)?\d|show_bug\.cgi/i;

/** Such as `ABC-12`, unless it is the name of a standard or of a well-known product. */
const TRACKER_KEY =
  /^(?!(?:UTF|UCS|SHA|AES|RSA|ISO|IEEE|ECMA|ES|RFC|PEP|HTTP|TLS|GPL|GH|JDK|NODE|GPT)-)[A-Z][A-Z\d]{1,9}-\d+\b(?![.-]\d)/;

export const trackerKeyAtStart = (text: string): string | undefined => TRACKER_KEY.exec(text)?.[0];

export const elsewhere = (text: string): Mention => ({ kind: 'elsewhere', text: clip(text, 200) });

/** The whole address of a link, if it looks like an issue's on any host. */
export function issueLink(href: string, { repo, number, roots }: Home): string | null {
  const url = URL.parse(href, `${roots[0]}/${repo}/issues/${number}`);
  return url && !href.startsWith('#') && ANY_TRACKER.test(url.href) ? (/^http/i.test(href) ? href : url.href) : null;
}

function issueAt(text: string, repo: string, digits: string, home: Home): Mention {
  const number = Number(digits);
  if (!Number.isSafeInteger(number)) return elsewhere(text);
  return { kind: 'issue', repo: sameName(repo, home.repo) ? null : repo, number };
}

const withoutScheme = (url: string): string => url.replace(/^https?:\/\/(?:www\.)?/i, '');

function readAddress(url: string, home: Home): Mention | null {
  const address = withoutScheme(url);
  const root = home.roots
    .map((each) => `${withoutScheme(each)}/`)
    .find((each) => sameName(address.slice(0, each.length), each));
  const [, repo, digits] = (root && ISSUE_PATH.exec(address.slice(root.length))) || [];
  if (repo && digits) return issueAt(url, repo, digits, home);
  return ANY_TRACKER.test(url) ? elsewhere(url) : null;
}

/** What a match of `MENTION`, or a bare number, stands for. Null if it is no issue after all. */
export function readMention(text: string, home: Home): Mention | null {
  if (/^https?:/i.test(text)) return readAddress(text, home);
  const [, owner, name, digits] = SHORT.exec(text) ?? [];
  // `C#9` is a language.
  if (!digits || Number(digits) === 0 || (!owner && name?.length === 1)) return null;
  return issueAt(text, name ? `${owner ?? home.repo.split('/')[0]}/${name}` : home.repo, digits, home);
}
