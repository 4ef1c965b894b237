import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { LOG_CHUNK } from '../../src/protocol/endpoints.ts';
import { redact } from '../system/redact.ts';

/** Leaves room for the note of a cut, and for redaction, which can lengthen a text. */
const MOST_BYTES = LOG_CHUNK / 2;

export interface Chunk {
  offset: number;
  text: string;
  end: number;
}

/** What is new in a log since `offset`: whole lines unless `final`, and only the latest if there is too much. */
export function readChunk(path: string, offset: number, secrets: readonly string[], final: boolean): Chunk | undefined {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size <= offset) return undefined;
  const from = Math.max(offset, size - MOST_BYTES);
  const bytes = Buffer.alloc(size - from);
  const file = openSync(path, 'r');
  readSync(file, bytes, { position: from });
  closeSync(file);

  // Cutting only between lines keeps characters, and secrets, in one piece.
  const start = from === offset ? 0 : bytes.indexOf('\n') + 1 || bytes.length;
  const end = final ? bytes.length : Math.max(bytes.lastIndexOf('\n') + 1, start);
  const skipped = from + start - offset;
  const note = skipped > 0 ? `[sluice] ${skipped} bytes are left out here. The runner has the whole log.\n` : '';
  const text = note + redact(bytes.toString('utf8', start, end), secrets);
  return text === '' ? undefined : { offset, text: text.slice(0, LOG_CHUNK), end: from + end };
}
