import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { deflateSync, gzipSync, zstdCompressSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { holdsSecret } from '../../../runner/system/scan.ts';

const KEY = 'token-Zq7Xw9Kp2Lm4Tn8Rv6Yb3Hc5';
/** Repetitive, so that no compressor merely stores it. */
const TEXT = Buffer.from(`${'token-Zq7 Hc5\n'.repeat(50)}${KEY}\n`);

const folder = mkdtempSync(join(tmpdir(), 'sluice-scan-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** What a command makes of the files `a`, `b` and `c`, of which the second has these bytes. */
function packed(command: string, bytes: Buffer) {
  const cwd = mkdtempSync(join(folder, 'files-'));
  for (const [name, content] of Object.entries({ a: gzipSync('first'), b: bytes, c: 'last'.repeat(99) }))
    writeFileSync(join(cwd, name), content);
  const env = { PATH: process.env.PATH, HOME: cwd };
  return execFileSync('sh', ['-ec', command], { cwd, env });
}
const zip = (level: number) => (bytes: Buffer) =>
  packed(`git init -q; git add .; git archive --format=zip -${level} $(git write-tree)`, bytes);

const FORMATS: Record<string, (bytes: Buffer) => Buffer> = {
  gzip: (bytes) => packed('gzip -c b', bytes),
  'a later member of a gzip': (bytes) => Buffer.concat([gzipSync('first'), gzipSync(bytes), Buffer.from('junk')]),
  'a gzip that is cut short': (bytes) => gzipSync(bytes).subarray(0, -9),
  zlib: deflateSync,
  zstd: zstdCompressSync,
  'a later frame of a zstd': (bytes) => Buffer.concat([zstdCompressSync('first'), zstdCompressSync(bytes)]),
  zip: zip(9),
  'tar.gz': (bytes) => packed('tar -czf - a b c', bytes),
  'zstd in a tar': (bytes) => packed('tar -cf - a b c', zstdCompressSync(bytes)),
  'zstd in a zip that only stores': (bytes) => zip(0)(zstdCompressSync(bytes)),
  'a zip in a tar.gz': (bytes) => packed('tar -czf - a b c', zip(9)(bytes)),
  'base64 in a gzip': (bytes) => gzipSync(bytes.toString('base64').replace(/.{76}/g, '$&\n')),
  'a gzip after false signatures': (bytes) =>
    Buffer.concat([Buffer.from('28b52ffdffff1f8b0800000000000000ffff', 'hex'), gzipSync(bytes)]),
};

const file = (bytes: Buffer, size = 65_536) =>
  Readable.from(
    Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size)),
  );

test.for(Object.keys(FORMATS))('a secret is found in %s', async (format) => {
  const bytes = FORMATS[format]!(TEXT);
  expect(bytes.includes(KEY)).toBe(false);
  for (const size of [3, 100, 65_536]) {
    expect(await holdsSecret([file(bytes, size)], [KEY])).toBe(true);
    expect(await holdsSecret([file(bytes, size)], [`${KEY}-not`])).toBe(false);
  }
});

test.for([gzipSync, zstdCompressSync])('a secret is found at the end of a long stream', async (compress) => {
  const bytes = compress(Buffer.concat([randomBytes(300_000), Buffer.alloc(1_000_000), TEXT]));
  expect(await holdsSecret([file(Buffer.concat([bytes, Buffer.from('junk')]))], [KEY])).toBe(true);
});

test('unpacking stops at its bounds, and the rest is still searched', async () => {
  const bomb = gzipSync(Buffer.concat([Buffer.alloc(2_000_000), TEXT]));
  const holds = (...files: Buffer[]) =>
    holdsSecret(
      files.map((bytes) => file(bytes)),
      [KEY],
      { file: 1_000_000, all: 1_500_000 },
    );
  expect(await holds(bomb)).toBe(false);
  expect(await holds(Buffer.concat([bomb, TEXT]))).toBe(true);
  expect(await holds(bomb, gzipSync(TEXT))).toBe(true);
  expect(await holds(bomb, bomb, gzipSync(TEXT))).toBe(false);

  const nested = (depth: number): Buffer => (depth === 0 ? TEXT : gzipSync(nested(depth - 1)));
  expect([await holds(nested(4)), await holds(nested(6))]).toEqual([true, false]);
});

test('a file that cannot be read to its end is an error, and not a clean file', async () => {
  async function* failing() {
    yield gzipSync(randomBytes(1000)).subarray(0, 500);
    throw new Error('git died');
  }
  await expect(holdsSecret([failing()], [KEY])).rejects.toThrow('git died');
});
