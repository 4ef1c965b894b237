/** Reads a stream of bytes in pieces of the reader's choosing. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #putBack: Buffer[] = [];

  constructor(chunks: AsyncIterable<Buffer>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Whatever comes next, or null at the end. */
  async next(): Promise<Buffer | null> {
    const earlier = this.#putBack.pop();
    if (earlier) return earlier;
    const next = await this.#chunks.next();
    return next.done ? null : next.value;
  }

  putBack(bytes: Buffer): void {
    if (bytes.length > 0) this.#putBack.push(bytes);
  }

  /** The next `count` bytes as they come, or as many as there are. */
  async *take(count: number): AsyncGenerator<Buffer> {
    for (let left = count, chunk; left > 0 && (chunk = await this.next()); left -= chunk.length) {
      this.putBack(chunk.subarray(left));
      yield chunk.subarray(0, left);
    }
  }

  /** The same in one piece, filled up with zeros. */
  async read(count: number): Promise<Buffer> {
    const chunks = [];
    for await (const chunk of this.take(count)) chunks.push(chunk);
    return chunks.length > 0 ? Buffer.concat(chunks, count) : Buffer.alloc(count);
  }

  /** Skips to just after the first of these marks to occur, and gives it. Null if none does. */
  async seek(marks: Buffer[]): Promise<Buffer | null> {
    const overlap = Math.max(...marks.map(({ length }) => length)) - 1;
    let window: Buffer = Buffer.alloc(0);
    for (let chunk; (chunk = await this.next());) {
      window = window.length > 0 && overlap > 0 ? Buffer.concat([window.subarray(-overlap), chunk]) : chunk;
      const found = marks.map((mark) => ({ mark, at: window.indexOf(mark) })).filter(({ at }) => at !== -1);
      const [first] = found.toSorted((a, b) => a.at - b.at);
      if (!first) continue;
      this.putBack(window.subarray(first.at + first.mark.length));
      return first.mark;
    }
    return null;
  }
}
