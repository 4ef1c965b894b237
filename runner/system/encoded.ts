// Finds secrets, and pieces of them, in base64 and hex. Only letters and digits are compared, so it does not matter how
// a text is wrapped, indented or spaced. The time that it takes does not depend on the number of secrets.
import { type Encoding, TELLING_HEX } from './spellings.ts';

/** Every telling run is at least 7 symbols long, so it covers one of the groups of 4 into which a text is cut. */
const GROUP = 4;

/** On a line of `xxd` or `hexdump -C`: the hex, and what interrupts it, which is the text column and the next offset. */
const DUMP_LINE = /(?<=[0-9a-f]{8})(: [0-9a-fA-F ]{39}|  [0-9a-f ]{48})(  .{0,18}(?:\r?\n[0-9a-f]{0,8})?)/g;
const ESCAPED_SPACE = /\\[nrt]/g;
/** What is left of a dump's line, from within its hex. */
const REST_OF_DUMP_LINE = /[0-9a-fA-F ]{0,80} {2}.{0,34}/y;
const START_OF_DUMP_LINE = /[0-9a-f]{7}:? [0-9a-fA-F ]{1,80}$/;

const IS_SYMBOL = Uint8Array.from({ length: 256 }, (_, code) => Number(/[a-z0-9]/i.test(String.fromCharCode(code))));

export type Span = [from: number, to: number];

export interface Run {
  /** Where it is in the text. */
  span: Span;
  /** It is all of a secret. */
  whole: boolean;
}

interface Needle {
  symbols: Buffer;
  telling: number;
}

/** Replaces the letters and digits that are only layout, and keeps every position. */
const withoutLayout = (text: string): string =>
  text
    .replace(DUMP_LINE, (_, hex: string, between: string) => hex + ' '.repeat(between.length))
    .replace(ESCAPED_SPACE, '  ');

/** A dump spells the same bytes out beside their hex, so a span that ends in the hex takes in the rest of its line. */
export function withTextColumn(text: string, [from, to]: Span): Span {
  if (!START_OF_DUMP_LINE.test(text.slice(Math.max(to - 90, 0), to))) return [from, to];
  REST_OF_DUMP_LINE.lastIndex = to;
  return [from, to + (REST_OF_DUMP_LINE.exec(text)?.[0].length ?? 0)];
}

const groupAt = (symbols: Buffer, at: number): number => symbols.readInt32LE(at);
const hashOf = (group: number): number => Math.imul(group, 0x9e3779b1) >>> 14;

export class EncodedSearch {
  readonly #byFirstSymbol: Map<number | undefined, Needle[]>;
  /** Each place in a needle at which a group of symbols occurs. */
  readonly #places = new Map<number, { needle: Needle; at: number }[]>();
  /** Rules most groups out faster than the map could. */
  readonly #mayOccur = new Uint8Array(2 ** 18);
  /** The letters and digits of the text that was last read, and where each stood. */
  #symbols = Buffer.alloc(0);
  #positions = new Int32Array(0);
  #count = 0;

  constructor(encodings: Encoding[]) {
    const needles = encodings.map(({ symbols, telling }) => ({ symbols: Buffer.from(symbols), telling }));
    this.#byFirstSymbol = Map.groupBy(needles, ({ symbols }) => symbols[0]);
    for (const needle of needles) {
      for (let at = 0; at + GROUP <= needle.symbols.length; at++) {
        const group = groupAt(needle.symbols, at);
        const places = this.#places.get(group) ?? [];
        places.push({ needle, at });
        this.#places.set(group, places);
        this.#mayOccur[hashOf(group)] = 1;
      }
    }
  }

  /**
   * The telling runs in `text`. `unfinished` is where an ending begins that more text could make into one, and the
   * number of its symbols.
   */
  read(text: string): { runs: Run[]; unfinished: { from: number; symbols: number } | null } {
    if (this.#places.size === 0) return { runs: [], unfinished: null };
    this.#load(withoutLayout(text));
    const runs: Run[] = [];
    for (let at = 0; at + GROUP <= this.#count; at += GROUP) {
      const group = groupAt(this.#symbols, at);
      if (!this.#mayOccur[hashOf(group)]) continue;
      for (const place of this.#places.get(group) ?? []) {
        const run = this.#runThrough(at, place.needle, place.at);
        if (run) runs.push(run);
      }
    }
    const symbols = this.#begun();
    return { runs, unfinished: symbols > 0 ? { from: this.#positionOf(this.#count - symbols), symbols } : null };
  }

  #load(text: string): void {
    if (text.length > this.#symbols.length) {
      this.#symbols = Buffer.alloc(text.length);
      this.#positions = new Int32Array(text.length);
    }
    const [symbols, positions] = [this.#symbols, this.#positions];
    let count = 0;
    // This loop sees every byte of every log and commit, so it works in place and has no branch.
    for (let at = 0, end = symbols.write(text, 'latin1'); at < end; at++) {
      const code = symbols[at] ?? 0;
      symbols[count] = code;
      positions[count] = at;
      count += IS_SYMBOL[code] ?? 0;
    }
    this.#count = count;
  }

  #positionOf(symbol: number): number {
    return this.#positions[symbol] ?? 0;
  }

  /** Null if it is too short to tell, or if an earlier group lies in the same run and so has found it. */
  #runThrough(at: number, { symbols, telling }: Needle, within: number): Run | null {
    const agrees = (step: number): boolean =>
      at + step >= 0 && at + step < this.#count && this.#symbols[at + step] === symbols[within + step];
    let [before, after] = [0, GROUP];
    while (before < GROUP && agrees(-before - 1)) before++;
    if (before === GROUP) return null;
    while (agrees(after)) after++;
    if (before + after < telling) return null;
    const span: Span = [this.#positionOf(at - before), this.#positionOf(at + after - 1) + 1];
    return { span, whole: before + after === symbols.length };
  }

  /** How many of the last symbols are the start of a needle, while they are too few to tell. */
  #begun(): number {
    for (let length = Math.min(TELLING_HEX - 1, this.#count); length > 0; length--) {
      const from = this.#count - length;
      for (const { symbols, telling } of this.#byFirstSymbol.get(this.#symbols[from]) ?? []) {
        let same = 1;
        while (same < length && symbols[same] === this.#symbols[from + same]) same++;
        if (same === length && length < telling) return length;
      }
    }
    return 0;
  }
}
