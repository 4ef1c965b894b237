import { CLOSING_KEYWORD } from '../protocol/closing.ts';

/** A zero-width space: invisible to a reader, and enough to stop a pattern from matching. */
const BREAK = '\u200b';

/** The first letter of a keyword that stands before anything that some forge could take for an issue. */
const ACTS_ON_ISSUE = new RegExp(
  String.raw`(?<![a-z])(?=(?:${CLOSING_KEYWORD}|reopen)[a-z]{0,3}[\s:*_]{1,20}\S{0,200}?(?:[#!]|gh-|/(?:issues|pulls?)/)\d)[a-z]`,
  'gi',
);

/**
 * An agent's or a stranger's text, safe to post under a trusted name: it reads the same, but mentions nobody, closes
 * nothing, loads no image, and holds no marker or command.
 */
export function sanitize(text: string): string {
  return text
    .replace(/<(?=!--|\/?(?:img|picture|source|video|audio)\b)/gi, '&lt;')
    .replace(/!(?=\[)/g, `!${BREAK}`)
    .replace(/(?<![a-z0-9])@(?=\w)|&(?=#|commat;)/gi, `$&${BREAK}`)
    .replace(ACTS_ON_ISSUE, `$&${BREAK}`)
    .replace(/\b(ward(?:ed)?)(?=[-_](?:outcome|workflow))|(?<=^[ \t]*)(\/)(?=sluice)/gim, `$1$2${BREAK}`);
}
