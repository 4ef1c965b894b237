// Keeps known secrets out of logs, comments and results.
import { EncodedSearch, type Span, withTextColumn } from './encoded.ts';
import { spellingsOf } from './spellings.ts';

const MARK = '[redacted]';
/** How much of a stream is read again with the next chunk, to see an encoded secret go on. Two lines of a hex dump fit. */
const LOOK_BACK = 160;
/** Many lines end like the start of an encoded secret by chance. Unless this many symbols do, a line is not kept waiting. */
const WORTH_A_WAIT = 4;
/** A longer text is taken in parts, so that memory stays flat. */
const PART = 64 * 1024;

interface Searches {
  literals: string[];
  encoded: EncodedSearch;
}

/** Every string of a result is redacted with the same secrets, and indexing them takes longer than that. */
let latest: { key: string; searches: Searches } | undefined;

function searchesFor(secrets: readonly string[]): Searches {
  const key = JSON.stringify(secrets);
  if (latest?.key !== key) {
    const { literals, encodings } = spellingsOf(secrets);
    latest = { key, searches: { literals, encoded: new EncodedSearch(encodings) } };
  }
  return latest.searches;
}

/** Where an end of `text` begins that more text could complete to `secret`. */
function unfinishedAt(text: string, secret: string): number {
  const first = secret.charAt(0);
  let at = text.indexOf(first, text.length - secret.length + 1);
  while (at !== -1 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at === -1 ? text.length : at;
}

function occurrences(text: string, secret: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(secret); at !== -1; at = text.indexOf(secret, at + 1))
    spans.push([at, at + secret.length]);
  return spans;
}

/**
 * Redacts one stream. It holds back only an ending that may be the start of a secret. An encoded secret is hidden even in
 * pieces, since its lines are often parted, as into a summary and the notes below it.
 */
export class Redactor {
  readonly #searches: Searches;
  /** The end of the stream so far: up to `#released` for looking back, and the rest held. */
  #tail = '';
  #released = 0;
  /** Where the last mark's cover ends in `#tail`. Secrets that overlap or touch share a mark. */
  #covered = -1;

  constructor(secrets: readonly string[]) {
    this.#searches = searchesFor(secrets);
  }

  push(chunk: string): string {
    let shown = '';
    for (let at = 0; at < chunk.length; at += PART) shown += this.#take(this.#tail + chunk.slice(at, at + PART), false);
    return shown;
  }

  end(): string {
    return this.#take(this.#tail, true);
  }

  #take(text: string, isLast: boolean): string {
    const { literals, encoded } = this.#searches;
    const { runs, unfinished } = encoded.read(text);
    const spans = [
      ...runs.map(({ span }) => withTextColumn(text, span)),
      ...literals.flatMap((secret) => occurrences(text, secret)),
    ];
    if (isLast) return this.#release(text, spans, text.length);

    const waits = literals.map((secret) => unfinishedAt(text, secret));
    const isRecent = unfinished && unfinished.from > text.length - LOOK_BACK;
    if (isRecent && (unfinished.symbols >= WORTH_A_WAIT || !text.includes('\n', unfinished.from)))
      waits.push(unfinished.from);
    return this.#release(text, spans, Math.max(Math.min(text.length, ...waits), this.#released));
  }

  #release(text: string, spans: Span[], upTo: number): string {
    const released = this.#released;
    let shown = '';
    let covered = this.#covered;
    for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
      if (from >= upTo || to <= released) continue;
      if (Math.max(from, released) > covered) shown += text.slice(Math.max(covered, released), from) + MARK;
      covered = Math.max(covered, to);
    }
    const dropped = Math.max(upTo - LOOK_BACK, 0);
    this.#tail = text.slice(dropped);
    this.#released = upTo - dropped;
    this.#covered = covered - dropped;
    return shown + text.slice(Math.max(covered, released), upTo);
  }
}

export function redact(text: string, secrets: readonly string[]): string {
  const redactor = new Redactor(secrets);
  return redactor.push(text) + redactor.end();
}
