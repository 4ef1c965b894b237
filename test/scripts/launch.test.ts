import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { PACKAGE_ROOT } from '../../runner/system/assets.ts';

/** In place of the real command: says how it was started, and exits with 40 plus the interrupts that it got. */
const REPORTER = `
  let interrupts = 0;
  process.on('SIGINT', () => {
    interrupts++;
    console.log('interrupted');
  });
  process.on('SIGTERM', () => setImmediate(() => process.exit(40 + interrupts)));
  setInterval(() => {}, 1000);
  console.log(JSON.stringify({ args: process.argv.slice(2), cwd: process.cwd() }));`;

/** A checkout in which everything is installed and built. */
function checkout() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sluice launch-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const path of ['package.json', 'package-lock.json', 'bin', 'scripts']) {
    cpSync(join(PACKAGE_ROOT, path), join(root, path), { recursive: true });
  }
  const write = (path, content = '') => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode: 0o755 });
  };
  write('dist/cli.js', REPORTER);
  for (const path of [
    'scripts/build.js',
    'node_modules/.package-lock.json',
    'node_modules/wrangler',
    'project/.keep',
  ]) {
    write(path);
  }
  return { root, write };
}

async function started(command, args, options) {
  const child = spawn(command, args, { ...options, detached: true });
  const exit = once(child, 'exit');
  onTestFinished(() => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
  });
  const stderr = text(child.stderr);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await lines.next()).value;
  return { child, exit, stderr, nextLine, report: JSON.parse(await nextLine()) };
}

function npmStart(root, ...args) {
  const env = { PATH: process.env.PATH, HOME: root, npm_config_update_notifier: 'false' };
  return started('npm', ['start', '--silent', '--prefix', root, '--', ...args], { cwd: join(root, 'project'), env });
}

/** An old Node on a PATH without micromamba. `sluice` is a real Node that is made to believe the same. */
function oldMachine({ root, write }) {
  write('path/node', '#!/bin/sh\necho v20.11.0\n');
  symlinkSync('/usr/bin/dirname', join(root, 'path/dirname'));
  write('old.js', "Object.defineProperty(process.versions, 'node', { value: '20.11.0' });");
  const args = ['--import', join(root, 'old.js'), join(root, 'bin/sluice.js')];
  return { args, env: { PATH: join(root, 'path'), HOME: root } };
}

test('npm start drains in the user’s folder; one Ctrl-C arrives once; the exit code comes back', async () => {
  const { root } = checkout();
  const { child, exit, stderr, nextLine, report } = await npmStart(root, '--label', 'two $words');
  expect(report).toEqual({ args: ['drain', '--label', 'two $words'], cwd: join(root, 'project') });

  process.kill(-child.pid, 'SIGINT');
  expect(await nextLine()).toBe('interrupted');
  // npm forwards this after its copy of the interrupt.
  child.kill('SIGTERM');
  expect(await exit).toEqual([41, null]);
  expect(await stderr).toBe('');
});

test('kill -9 of the group ends the command', async () => {
  const { child, nextLine } = await npmStart(checkout().root);
  process.kill(-child.pid, 'SIGKILL');
  expect(await nextLine()).toBeUndefined();
});

test('on an old Node without micromamba, the command says what to install', async () => {
  const { args, env } = oldMachine(checkout());
  expect(await execa(process.execPath, args, { env, extendEnv: false, reject: false })).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringMatching(/^sluice: Node 22.19 or later \(found: v20.11.0\) is needed.*micromamba/),
  });
});

test('on an old Node, the command runs on the one that was fetched, with its signals and exit code', async () => {
  const folder = checkout();
  const { args, env } = oldMachine(folder);
  folder.write('.local/share/sluice/tools/node/.complete');
  folder.write('.local/share/sluice/tools/node/bin/node', `#!/bin/sh\nexec '${process.execPath}' "$@"\n`);
  const { child, exit, nextLine, report } = await started(process.execPath, [...args, 'status'], { env });
  expect(report.args).toEqual(['status']);

  process.kill(-child.pid, 'SIGINT');
  expect(await nextLine()).toBe('interrupted');
  child.kill('SIGTERM');
  expect(await exit).toEqual([41, null]);
});
