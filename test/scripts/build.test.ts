import { cpSync, mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { PACKAGE_ROOT } from '../../runner/system/assets.ts';

test('builds can overlap, skip what is current, follow an edit, and keep the last good bundle', async () => {
  const root = mkdtempSync(join(tmpdir(), 'sluice-build-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  const run = (file) => execa(process.execPath, [file], { cwd: root, extendEnv: false });
  const build = () => run('scripts/build.js');
  const inode = () => statSync(join(root, 'dist/cli.js')).ino;

  cpSync(join(PACKAGE_ROOT, 'scripts'), join(root, 'scripts'), { recursive: true });
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(root, 'node_modules'));
  write('package.json', '{ "type": "module" }');
  for (const entry of ['src/index.ts', 'runner/job/main.ts', 'runner/cli/embedded/main.ts']) write(entry, '');
  write('runner/cli/main.ts', "await import('./lazy.ts');");
  write('runner/cli/lazy.ts', "import text from './prompt.md'; console.log(text);");
  write('runner/cli/prompt.md', 'first');

  await Promise.all([build(), build(), build()]);
  expect((await run('dist/cli.js')).stdout).toBe('first');

  // A build that began within a moment of an edit does not count as current.
  await build();
  const current = inode();
  await build();
  expect(inode()).toBe(current);

  write('runner/cli/prompt.md', 'second');
  await build();
  rmSync(join(root, 'runner/cli/lazy.ts'));
  await expect(build()).rejects.toThrow('Could not build dist/cli.js');
  expect((await run('dist/cli.js')).stdout).toBe('second');
});
