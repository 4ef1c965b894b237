const BREAK = '\u200b';

/**
 * An agent's or a stranger's text, safe to post under a trusted name: it reads the same, but mentions nobody, closes
 * nothing, loads no image, and holds no marker or command.
 */
export function inert(text: string): string {
  return text
    .replace(/<(?=!--|\/?(?:img|picture|source|video|audio)\b)/gi, '&lt;')
    .replace(/!(?=\[)/g, `!${BREAK}`)
    .replace(/(?<![a-z0-9])@(?=\w)|&(?=#|commat;)/gi, `$&${BREAK}`)
    .replace(
      /(?<![a-z])(c(?=lose)|f(?=ix)|r(?=esolve|eopen))(?=[a-z]{2,8}[\s:*_]{1,20}\S{0,200}?(?:[#!]|gh-|\/(?:issues|pulls?)\/)\d)/gi,
      `$1${BREAK}`,
    )
    .replace(/\b(ward(?:ed)?)(?=[-_](?:outcome|workflow))|(?<=^[ \t]*)(\/)(?=sluice)/gim, `$1$2${BREAK}`);
}
