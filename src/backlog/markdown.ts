// The Markdown parser, set up to read an issue or a comment as a forge does.
import markdownIt, { type Token } from 'markdown-it';

/** Only this much of a text is parsed. GitHub allows a third of it, but Forgejo sets no limit. */
export const PARSE_LIMIT = 200_000;
/** The parser passes over whatever is nested this deeply. */
export const MOST_NESTING = 40;

/** Offsets into a text. */
export interface Span {
  start: number;
  end: number;
}

const parser = markdownIt({ html: true, linkify: true, maxNesting: MOST_NESTING });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// These two would drop the tokens of link definitions and of entities.
parser.core.ruler.disable(['strip_references', 'text_join']);
// Nothing is rendered here, and a link with an unsafe address is still a link to a forge.
parser.validateLink = (): boolean => true;

// The parser keeps no positions within a paragraph. A token begins where it is pushed, and ends at the next step.
const spans = new WeakMap<Token, Partial<Span>>();

function endLastToken({ tokens, pos }: { tokens: Token[]; pos: number }): void {
  const last = tokens.at(-1);
  const span = last && spans.get(last);
  if (span) span.end ??= pos;
}

parser.inline.State = class extends parser.inline.State {
  override push(type: string, tag: string, nesting: Token['nesting']): Token {
    endLastToken(this);
    const token = super.push(type, tag, nesting);
    spans.set(token, { start: this.pos });
    return token;
  }
};
parser.inline.ruler.before('text', 'end_last_token', (state, silent) => {
  if (!silent) endLastToken(state);
  return false;
});

export const parseMarkdown = (text: string): Token[] => parser.parse(text, {});

/** Where a tag, an entity, an image or the tail of a link stands in the content of its `inline` token. */
export function spanOf(child: Token, inline: Token): Span {
  const { start = 0, end = inline.content.length } = spans.get(child) ?? {};
  return { start, end };
}

/** A comment, a declaration or a tag in raw HTML. As in a browser, one that is never closed runs to the end. */
export const HTML_PIECE =
  /<!--(?:-?>|[^]*?(?:-->|$))|<(?:[!?]|\/(?![a-z]))[^>]*>?|<(\/?)([a-z][^\s/>]*)(?:=\s*(?:"[^"]*"?|'[^']*'?)|[^>])*(>?)/gi;

/** The address that an `<a>` or an `<img>` leads to, and the attribute that gives it. */
export function addressIn(tag: string): { attribute: string; url: string } | null {
  const [, attribute, url] = /\s(href|src)=["']?([^\s"'>]+)/i.exec(tag) ?? [];
  return attribute && url ? { attribute, url } : null;
}
