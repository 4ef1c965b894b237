// A Markdown text as the lines that a reader sees, without code, comments or what is struck out.
import type { Token } from 'markdown-it';
import { addressIn, HTML_PIECE, parseMarkdown } from './markdown.ts';

export interface Line {
  text: string;
  /** A heading's level, or 0. A horizontal rule counts as an empty heading of level 1. */
  heading: number;
  /** How many lists it is in. A table counts as one. */
  depth: number;
  /** Counts the paragraphs, lists and other blocks at the top level. */
  block: number;
  /** It begins with a task's box, and that is ticked. */
  ticked: boolean;
}

/** What stands for a link: its address if this gives one, and otherwise its text. */
type LinkReader = (href: string) => string | null;

const BOX = /^\[([ x])\] /i;
const SKIPPED_TAGS = /^(?:s|del|strike|code|pre)$/;
const BREAKING_TAGS = /^(?:br|p|div|li|tr|summary|h\d)$/;
/** The parser misses a single pair of tildes, and takes those after an address for a part of it. */
const STRUCK_OUT = /~~[^~]+~~|(?<!\S)~[^~\s](?:[^~]*[^~\s])?~/g;
/** Keeps the words on either side of some code from being read as neighbours. */
const CODE = 'code';

/** Gathers the text of one block. Markdown's own marks are handed to it as the tags that they stand for. */
class TextBuilder {
  text = '';
  /** The tag whose content is being passed over. */
  #skipping: string | null = null;
  readonly #readLink: LinkReader;

  constructor(readLink: LinkReader) {
    this.#readLink = readLink;
  }

  add(text: string): void {
    if (!this.#skipping) this.text += text;
  }

  tag(name: string, closes: boolean, href: string | undefined): void {
    if (BREAKING_TAGS.test(name)) this.add('\n');
    if (closes && name === this.#skipping) this.#skipping = null;
    if (closes || this.#skipping) return;
    const address = name === 'a' && href ? this.#readLink(href) : null;
    if (address) this.add(` ${address} `);
    if (address || SKIPPED_TAGS.test(name)) this.#skipping = name;
  }

  html(html: string): void {
    let at = 0;
    for (const { 0: piece, 1: slash, 2: name, index } of html.matchAll(HTML_PIECE)) {
      this.add(html.slice(at, index));
      if (name) this.tag(name.toLowerCase(), slash === '/', addressIn(piece)?.url);
      at = index + piece.length;
    }
    this.add(html.slice(at));
  }
}

function textOf(block: Token, readLink: LinkReader): string {
  const builder = new TextBuilder(readLink);
  for (const token of block.children ?? [block]) {
    if (token.type.startsWith('html')) builder.html(token.content);
    else if (token.type.startsWith('text')) builder.add(token.content);
    else if (token.type === 'code_inline') builder.add(CODE);
    else builder.tag(token.tag, token.nesting < 0, token.attrGet('href')?.toString());
  }
  // A list of numbers may go on over a line's end.
  return builder.text.replace(STRUCK_OUT, '').replace(/(,|\band)\n(?=#\d)/g, '$1 ');
}

/** A row reads as `first cell: second cell`, and a cell also as `its heading: cell` where it speaks for the whole table. */
function tableLines([head = [], ...rows]: string[][]): string[] {
  const [only = []] = rows;
  const headed = rows.length === 1 ? only.map((cell, at) => [head[at], cell]) : rows.map(([first]) => [head[0], first]);
  // Otherwise two headings, such as `Blocked by` and `ID`, would read as a sentence.
  const plain = head.length === 2 ? [head, ...rows] : rows;
  return [...plain, ...headed.filter(([heading, cell]) => heading && cell)].map((cells) => cells.join(': '));
}

export function linesOf(markdown: string, readLink: LinkReader): Line[] {
  const lines: Line[] = [];
  const place = { heading: 0, depth: 0, block: 0 };
  let table: string[][] | null = null;
  const add = (written: string, more: Partial<Line> = {}): void => {
    const text = written.replace(/\s+/g, ' ').trim();
    const ticked = BOX.exec(text)?.[1]?.toLowerCase() === 'x';
    if (text || more.heading) lines.push({ ...place, text: text.replace(BOX, ''), ticked, ...more });
  };

  for (const token of parseMarkdown(markdown)) {
    const { type, tag, nesting, level } = token;
    if (level === 0 && nesting >= 0) place.block += 1;
    if (tag === 'ul' || tag === 'ol') place.depth += nesting;
    else if (type.startsWith('heading')) place.heading = nesting > 0 ? Number(tag.slice(1)) : 0;
    else if (type === 'hr') add('', { heading: 1 });
    else if (type === 'table_open') table = [];
    else if (type === 'tr_open') table?.push([]);
    else if (type === 'table_close') {
      for (const text of tableLines(table ?? [])) add(text, { depth: place.depth + 1 });
      table = null;
    } else if (type === 'inline' || type === 'html_block') {
      const texts = textOf(token, readLink).split('\n');
      if (table) table.at(-1)?.push(texts.join(', '));
      else for (const text of texts) add(text);
    }
  }
  return lines;
}
