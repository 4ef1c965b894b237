// An issue or a comment without what a forge leaves out when it renders it. A person approves what they can read, so an
// agent must not be given more. The rest of the text stays as it was written.
import type { Token } from 'markdown-it';
import { addressIn, HTML_PIECE, MOST_NESTING, PARSE_LIMIT, parseMarkdown, type Span, spanOf } from './markdown.ts';

interface Options {
  /** Its author is trusted, so a tag that a forge would drop, as in `Vec<String>`, is worth more than it risks. */
  trusted: boolean;
  /** It is only the start of a longer text. */
  cut?: boolean;
}

/** Replaces a span with `text`. One that ends at `Infinity` takes the rest of the whole text with it. */
type Edit = Span & { text: string };

const drop = (start: number, end: number): Edit => ({ start, end, text: '' });
const dropRest = (start: number): Edit => ({
  start,
  end: Infinity,
  text: '[Sluice left out the rest, which markup here may hide from a reader.]',
});

const INVISIBLE = /\p{Default_Ignorable_Code_Point}+/gu;
/** One or two of these shape an emoji or a word. A longer run could spell something. */
const SHAPING = /^(?:\u200c|\u200d|\ufe0e|\ufe0f){1,2}$/;

/** For plain text, such as a title. */
export const visibleCharacters = (text: string): string =>
  text.replace(INVISIBLE, (run) => (SHAPING.test(run) ? run : ''));

const RENDERED_TAGS =
  /^(?:a|b|blockquote|br|code|dd|del|details|div|dl|dt|em|h[1-6]|hr|i|img|ins|kbd|li|ol|p|pre|s|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|ul|video)$/;
/** Some forge drops each of these together with its content. */
const HIDING_TAGS =
  /^(?:script|style|title|template|iframe|object|frameset|noscript|noembed|noframes|nostyle|svg|math|rp)$/;

function entityEdits(html: string, offset: number): Edit[] {
  return [...html.matchAll(/&#(x[\da-f]{1,6}|\d{1,7});?/gi)].flatMap(({ 0: entity, 1: digits, index }) => {
    const character = String.fromCodePoint(Math.min(Number(`0${digits}`), 0x10ffff));
    return visibleCharacters(character) ? [] : drop(offset + index, offset + index + entity.length);
  });
}

/** Finds the edits of one text. Its blocks must be handed over in order. */
class HiddenParts {
  readonly edits: Edit[] = [];
  readonly #source: string;
  readonly #trusted: boolean;
  /** How far into the source the blocks so far reach. */
  #reached = 0;
  /** The hiding tag that is open. */
  #hiding: { name: string; start: number } | null = null;

  constructor(source: string, trusted: boolean) {
    this.#source = source;
    this.#trusted = trusted;
  }

  skipTo(offset: number): void {
    this.#reached = offset;
  }

  /** Paragraphs, headings, table cells and raw HTML. */
  content(block: Token): void {
    const offsets = this.#offsetsOf(block.content);
    const inSource = ({ start, end, text }: Edit): Edit => ({
      start: offsets[start] ?? this.#reached,
      end: end === Infinity ? end : (offsets[end - 1] ?? this.#reached) + 1,
      text,
    });
    const html = ({ start, end }: Span): void => this.#html(block.content.slice(start, end), start, inSource);
    if (!block.children) return html({ start: 0, end: block.content.length });

    let opened = block;
    for (const [at, child] of block.children.entries()) {
      const span = spanOf(child, block);
      if (child.type === 'link_open') opened = child;
      const edits =
        child.type === 'image'
          ? [{ ...span, text: `![](${child.attrGet('src')})` }]
          : child.type === 'link_close' && !child.markup
            ? linkEdits(block, opened, child, block.children[at - 1] === opened)
            : [];
      this.edits.push(...edits.map(inSource));
      if (child.type === 'html_inline' || child.info === 'entity') html(span);
    }
  }

  /** A table's row may have more cells than its head, and those are not shown. */
  endRow(end: number): void {
    if (/\|\s*[^\s|]/.test(this.#source.slice(this.#reached, end)))
      this.edits.push({ start: this.#reached, end, text: ' |' });
  }

  finish(): void {
    if (this.#hiding && !this.#trusted) this.edits.push(dropRest(this.#hiding.start));
  }

  /** A block's content is its source less indents and the marks of quotes and lists, so its characters come in order. */
  #offsetsOf(content: string): number[] {
    return Array.from({ length: content.length }, (_, at) => {
      const character = content.charAt(at);
      if (/\s/.test(character)) return this.#reached;
      this.#reached = this.#source.indexOf(character, this.#reached) + 1 || this.#source.length;
      return this.#reached - 1;
    });
  }

  #html(html: string, offset: number, inSource: (edit: Edit) => Edit): void {
    for (const edit of entityEdits(html, offset)) this.edits.push(inSource(edit));
    for (const { 0: piece, 1: slash, 2: name, 3: bracket, index } of html.matchAll(HTML_PIECE)) {
      const start = offset + index;
      const closed = name ? bracket : piece.endsWith(piece.startsWith('<!--') ? '-->' : '>');
      const text = name ? this.#bareTag(piece, `${slash}${name}`) : '';
      const edit = inSource(closed ? { start, end: start + piece.length, text } : dropRest(start));
      this.edits.push(edit);
      if (name) this.#noteHiding(name.toLowerCase(), slash === '/', edit);
    }
  }

  /** Attributes are not shown, but an address can be followed. */
  #bareTag(tag: string, name: string): string {
    if (!this.#trusted && !RENDERED_TAGS.test(name.toLowerCase().replace('/', ''))) return '';
    const address = /^(?:a|img|video)$/i.test(name) ? addressIn(tag) : null;
    return address ? `<${name} ${address.attribute}="${address.url}">` : `<${name}>`;
  }

  #noteHiding(name: string, closes: boolean, { start, end }: Span): void {
    if (!closes && HIDING_TAGS.test(name)) this.#hiding ??= { name, start };
    if (!closes || this.#hiding?.name !== name) return;
    this.edits.push(drop(this.#hiding.start, end));
    this.#hiding = null;
  }
}

/** A link keeps its text and its address. Its title and the name of its definition are not shown. */
function linkEdits(block: Token, open: Token, close: Token, isEmpty: boolean): Edit[] {
  const tail = spanOf(close, block);
  if (isEmpty) return [drop(spanOf(open, block).start - 1, tail.end)];
  const isPlain = block.content.startsWith('](', tail.start) && !open.attrGet('title');
  return isPlain ? [] : [{ ...tail, text: `](${open.attrGet('href')})` }];
}

/** A footnote's first paragraph, and the indented ones after it. The parser does not know footnotes. */
const FOOTNOTE = /^ {0,3}\[\^([^\s[\]]+)\]:.*(?:\n(?! {0,3}\[\^).+|\n+(?: {4}|\t).*)*\n?/gm;

function unusedFootnotes(source: string, tokens: Token[], lineStarts: number[]): Edit[] {
  if (!source.includes('[^')) return [];
  const paragraphs = tokens.filter(({ type }) => type === 'inline');
  const words = paragraphs
    .flatMap(({ children }) => children ?? [])
    .map(({ type, content }) => (type === 'text' ? content : ' '));
  const used = new Set(words.join('').match(/\[\^[^\s[\]]+\](?!:)/g));
  const inProse = new Set(paragraphs.flatMap(({ map }) => (map ? lineStarts.slice(...map) : [])));
  return [...source.matchAll(FOOTNOTE)]
    .filter(({ 1: label, index }) => inProse.has(index) && !used.has(`[^${label}]`))
    .map(({ 0: note, index }) => drop(index, index + note.length));
}

function editsOf(source: string, { trusted, cut }: Options): Edit[] {
  const tokens = parseMarkdown(source);
  const lineStarts = [0, ...[...source.matchAll(/\n/g)].map(({ index }) => index + 1)];
  const parts = new HiddenParts(source, trusted);
  let lines: Span = { start: 0, end: 0 };
  for (const token of tokens) {
    const { type, map, level } = token;
    if (map) {
      lines = { start: lineStarts[map[0]] ?? 0, end: (lineStarts[map[1]] ?? source.length + 1) - 1 };
      parts.skipTo(lines.start);
    }
    if (level >= MOST_NESTING - 1) parts.edits.push(dropRest(lines.start));
    else if (type === 'inline' || type === 'html_block') parts.content(token);
    else if (type === 'tr_close') parts.endRow(lines.end);
    else if (type === 'reference_definition') parts.edits.push(drop(source.indexOf('[', lines.start), lines.end));
    else if (type === 'fence') parts.edits.push(...afterLanguage(source, lines.start, token));
  }
  parts.finish();
  // A comment or a link that has lost its end to the cut would pass for ordinary text.
  const isCutShort = cut && tokens.findLast(({ nesting }) => nesting === 0)?.type === 'inline';
  const opening = isCutShort ? source.slice(lines.start).search(/[<[]/) : -1;
  return [
    ...parts.edits,
    ...unusedFootnotes(source, tokens, lineStarts),
    ...(opening >= 0 ? [drop(lines.start + opening, Infinity)] : []),
  ];
}

/** Of the words after a code block's opening fence, only the first has any effect. */
function afterLanguage(source: string, lineStart: number, { markup, info }: Token): Edit[] {
  const start = source.indexOf(markup, lineStart) + markup.length;
  const language = /^\s*[\w+#.-]{0,20}/.exec(info)?.[0] ?? '';
  return language === info ? [] : [drop(start + language.length, start + info.length)];
}

function applyEdits(source: string, edits: Edit[]): string {
  let [result, at] = ['', 0];
  // Of two edits that overlap, the outer one comes first and gives the text.
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (start >= at) result += source.slice(at, start) + text;
    at = Math.max(at, end);
  }
  return result + source.slice(at);
}

const MAY_HIDE = /[<[|&]|```|~~~/;

export function visibleText(text: string, options: Options): string {
  if (!MAY_HIDE.test(text)) return visibleCharacters(text);
  // The parser makes these two changes as well, and offsets must agree with its own.
  const source = text.slice(0, PARSE_LIMIT).replace(/\r\n?/g, '\n').replaceAll('\0', '\ufffd');
  const unread = text.length - PARSE_LIMIT;
  const shown = applyEdits(source, editsOf(source, { ...options, cut: options.cut || unread > 0 }));
  // Invisible characters go last, since taking one out first could turn a comment's surroundings into code.
  return visibleCharacters(shown) + (unread > 0 ? `\n[Sluice cut ${unread} characters here.]` : '');
}
