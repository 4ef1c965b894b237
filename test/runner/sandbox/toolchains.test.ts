// Toolchains in a home, laid out as their installers do it.
import { mkdirSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { machine, write } from './machine.ts';

test.each([
  ['Go from conda', 'env/bin/go', 'env/go', 'pkg/tool/compile', 'env/etc/token'],
  ['Go linked by hand', '.local/bin/go', 'sdk/go1.26', 'pkg/tool/compile', 'sdk/token'],
  ['a JDK linked by hand', 'bin/java', 'jdks/21', 'lib/jvm.cfg', 'jdks/token'],
  ['Python linked by hand', 'bin/python3', 'built/python', 'lib/os.py', 'built/python/etc/token'],
  ['Ruby from an rbenv that is a clone', '.rbenv/shims/ruby', '.rbenv', 'libexec/rbenv', '.rbenv/.git/config'],
  ['Yarn, which looks like a project', 'bin/yarn', 'yarn-v1', 'bin/yarn.js', 'tools/.env'],
  ['Python beside a clone', 'bin/python3', 'work', 'lib/os.py', 'work/tools/.env'],
  ['a tool from conda', 'bin/python3', 'env', 'conda-meta/history', 'env/conda-meta/state'],
  ['a tool from Homebrew', '.linuxbrew/bin/jq', '.linuxbrew/Cellar/jq/1.8', 'lib/libjq', '.linuxbrew/etc/token'],
])('%s runs through its link on PATH, with no flag', async (_, link, root, part, secret) => {
  const { home, open } = machine('host');
  const name = basename(link);
  const program = write(join(home, root, 'bin', name), `#!/bin/sh\ncat ${write(join(home, root, part), 'ran')}`);
  mkdirSync(dirname(join(home, link)), { recursive: true });
  symlinkSync(program, join(home, link));
  if (name === 'yarn') write(join(home, root, 'package.json'), '{}');
  const canary = write(join(home, secret), 'canary');
  vi.stubEnv('PATH', `${dirname(join(home, link))}:${process.env.PATH}`).stubEnv('GOPROXY', 'off');
  expect((await (await open()).sh(`${name} </dev/null; cat "$1"`, canary)).stdout).toBe('ran');
});
