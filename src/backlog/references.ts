// The issues that a pull request closes. Code and HTML comments are passed over: templates keep examples there.
import { CLOSING_KEYWORD } from '../protocol/closing.ts';

const MOST = 50;
const CODE_OR_COMMENT = /<!--[\s\S]*?(?:-->|$)|```[\s\S]*?(?:```|$)|`[^`\n]*`/g;

const CLOSES = new RegExp(
  String.raw`\b(?:${CLOSING_KEYWORD}):?\s+(?:https?://\S+?/)??([\w.-]+/[\w.-]+)?(?:#|/issues/)(\d+)\b`,
  'gi',
);

const distinct = (numbers: string[]): number[] =>
  [...new Set(numbers.map(Number))].filter(Number.isSafeInteger).slice(0, MOST);

/** The issues of `repo` (`owner/name`) that a pull request with this text would close. */
export function closedBy(text: string, repo: string): number[] {
  const matches = [...text.replace(CODE_OR_COMMENT, ' ').matchAll(CLOSES)];
  const own = matches.filter(([, where = repo]) => where.toLowerCase() === repo.toLowerCase());
  return distinct(own.map(([, , number = '']) => number));
}
