// Reads an agent's output in bounded memory, however much it prints.
import type { Readable } from 'node:stream';

/** In characters. Above any real event, such as a tool result that holds an image. */
const LINE_LIMIT = 8_000_000;
export const CUT_MARK = `… [cut: the line is longer than ${LINE_LIMIT} characters]`;

/** Runs of whole lines as they arrive, without the last line break. */
export async function* blocksOf(stream: Readable): AsyncGenerator<string, void> {
  let open = '';
  let dropping = false;
  for await (let chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
    const first = chunk.indexOf('\n');
    if (!dropping && open.length + (first < 0 ? chunk.length : first) > LINE_LIMIT) {
      yield (open + chunk).slice(0, LINE_LIMIT).toWellFormed() + CUT_MARK;
      [open, dropping] = ['', true];
    }
    if (dropping) {
      if (first < 0) continue;
      [chunk, dropping] = [chunk.slice(first + 1), false];
    }
    const last = chunk.lastIndexOf('\n');
    if (last >= 0) {
      yield open + chunk.slice(0, last);
      open = '';
    }
    open += chunk.slice(last + 1);
  }
  if (open) yield open;
}

export async function* linesOf(stream: Readable): AsyncGenerator<string, void> {
  for await (const block of blocksOf(stream)) yield* block.split('\n');
}
