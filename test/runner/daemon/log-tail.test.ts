import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { readChunk } from '../../../runner/daemon/log-tail.ts';
import { LOG_CHUNK } from '../../../src/protocol/endpoints.ts';

const folder = mkdtempSync(join(tmpdir(), 'sluice-log-'));
const path = join(folder, 'log');
afterAll(() => rmSync(folder, { recursive: true }));

test('however a growing log is read, no character is split and no secret gets through', async () => {
  const log = Buffer.from('één 🔥\nthe token is hunter2-hunter2\nlast words');
  await fc.assert(
    fc.property(fc.array(fc.nat(log.length)), (sizes) => {
      let [sent, offset] = ['', 0];
      for (const [at, size] of [...sizes.toSorted((a, b) => a - b), log.length].entries()) {
        writeFileSync(path, log.subarray(0, size));
        const chunk = readChunk(path, offset, ['hunter2-hunter2'], at === sizes.length);
        [sent, offset] = [sent + (chunk?.text ?? ''), chunk?.end ?? offset];
      }
      expect(sent).toBe('één 🔥\nthe token is [redacted]\nlast words');
    }),
  );
});

test('a flood is cut to its end, and the cut is marked', () => {
  writeFileSync(path, `${'noise\n'.repeat(100_000)}the end\n`);
  const { text, end } = readChunk(path, 0, [], false)!;
  expect(text).toMatch(/^\[sluice\] \d+ bytes are left out here.*\n(noise\n)+the end\n$/);
  expect([text.length <= LOG_CHUNK, end]).toEqual([true, 600_008]);
});
