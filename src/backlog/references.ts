// The issues that a pull request closes. Code and HTML comments are passed over: templates keep examples there.
const MOST = 50;
const UNSPOKEN = /<!--[\s\S]*?(?:-->|$)|```[\s\S]*?(?:```|$)|`[^`\n]*`/g;

/** The words by which a pull request closes an issue, such as `Fixes`. */
export const CLOSING_KEYWORD = 'close[sd]?|fix(?:e[sd])?|resolve[sd]?';
const CLOSES = new RegExp(
  String.raw`\b(?:${CLOSING_KEYWORD}):?\s+(?:https?://\S+?/)??([\w.-]+/[\w.-]+)?(?:#|/issues/)(\d+)\b`,
  'gi',
);

const distinct = (numbers: string[]): number[] =>
  [...new Set(numbers.map(Number))].filter(Number.isSafeInteger).slice(0, MOST);

/** The issues of `repo` (`owner/name`) that a pull request with this text would close. */
export function closedBy(text: string, repo: string): number[] {
  const matches = [...text.replace(UNSPOKEN, ' ').matchAll(CLOSES)];
  const own = matches.filter(([, where = repo]) => where.toLowerCase() === repo.toLowerCase());
  return distinct(own.map(([, , number = '']) => number));
}
