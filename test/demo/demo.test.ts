import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';

test('the demo says what it is, drains its backlog, and leaves nothing behind', async () => {
  const scratch = mkdtempSync(join(tmpdir(), 'demo-'));
  onTestFinished(() => rmSync(scratch, { recursive: true, force: true }));
  const { stdout, stderr } = await execa(process.execPath, [join(import.meta.dirname, 'main.ts')], {
    cwd: scratch,
    env: { PATH: process.env.PATH, HOME: scratch, TMPDIR: scratch },
    extendEnv: false,
  });

  expect(stdout).toMatch(/^This is a demo\./);
  expect(stdout).toContain('Drained: 3 done, 1 blocked, 1 waiting, 2 surfaced, 1 skipped.');
  expect(stdout).toMatch(/acme\/pantry#8 .* needs-approval/);
  expect(stderr).toContain('acme/pantry#2 work: done - The ratio is no longer rounded down.');
  expect(readdirSync(scratch)).toEqual([]);
});
