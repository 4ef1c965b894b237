import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { VERSION } from '../../runner/assets.ts';
import { installFromGit, installFromTarball, installWithoutOptional } from './install.ts';

function user() {
  const home = mkdtempSync(join(tmpdir(), 'sluice-package-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: home };
  return { home, run: execa({ cwd: home, env, extendEnv: false, reject: false }) };
}

test.each([
  ['a tarball', installFromTarball],
  ['a git URL', installFromGit],
])('installed from %s, it runs without its source', async (_from, install) => {
  const { home, run } = user();
  const { sluice, root } = await install(home);
  rmSync(join(home, 'source'), { recursive: true });

  expect(await run`${sluice} --version`).toMatchObject({ stdout: VERSION, stderr: '', exitCode: 0 });
  for (const file of [
    'dist/worker.js',
    'dist/job.js',
    'dist/embedded.js',
    'migrations',
    'wrangler.toml',
    'node_modules/workerd',
  ]) {
    expect(existsSync(join(root, file)), file).toBe(true);
  }
});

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
