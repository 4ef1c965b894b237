import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import type * as z from 'zod';

/** Readers see the old content or the new, never a part. With `flush` that holds across a power cut too. */
export function writeJson(path: string, value: unknown, { flush = true } = {}): void {
  writeFileSync(`${path}.new`, JSON.stringify(value), { flush, mode: 0o600 });
  renameSync(`${path}.new`, path);
}

/** Null if the file is missing, or a power cut left it empty. */
export function readJson<Data>(path: string, schema: z.ZodType<Data>): Data | null {
  const text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  return text === '' ? null : schema.parse(JSON.parse(text));
}
