import { existsSync, readFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import type * as z from 'zod';

/** Only this user can read it, and readers see the old content or the new. With `flush`, after a power cut too. */
export function writePrivately(path: string, text: string, { flush = true } = {}): void {
  writeFileAtomic.sync(path, text, { mode: 0o600, fsync: flush });
}

export const writeJson = (path: string, value: unknown, options?: { flush?: boolean }): void =>
  writePrivately(path, JSON.stringify(value), options);

/** Null if the file is missing, or a power cut left it empty. */
export function readJson<Data>(path: string, schema: z.ZodType<Data>): Data | null {
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  return text === '' ? null : schema.parse(JSON.parse(text));
}
