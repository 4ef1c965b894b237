/** The words by which a pull request or a commit closes an issue, such as `Fixes`, as the source of a pattern. */
export const CLOSING_KEYWORD = 'close[sd]?|fix(?:e[sd])?|resolve[sd]?';
