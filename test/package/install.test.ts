import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { installWithoutOptional } from './install.ts';

function user() {
  const home = mkdtempSync(join(tmpdir(), 'sluice-package-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: home };
  return { home, run: execa({ cwd: home, env, extendEnv: false, reject: false }) };
}

test('without its optional packages it has no workerd, and says so when it needs one', async () => {
  const { home, run } = user();
  const { sluice } = await installWithoutOptional(home);

  expect(existsSync(join(home, 'node_modules/workerd'))).toBe(false);
  expect(await run`${sluice} runner --help`).toMatchObject({ exitCode: 0 });
  expect(await run`${sluice} token create box`).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('--omit=optional'),
  });
});
