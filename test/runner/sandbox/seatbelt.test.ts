// What macOS would be told to run. Nothing here runs Seatbelt or Apple's own programs.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createLauncher } from '../../../runner/sandbox/host.ts';
import { inbox } from '../../../runner/sandbox/cleanup.ts';
import { machine, write } from './machine.ts';

async function onMac(user = machine('host')) {
  const options = user.options();
  for (const folder of [inbox(options.cleanupRecords), options.folders.tmp]) mkdirSync(folder, { recursive: true });
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  onTestFinished(() => platform.mockRestore());
  const { command, env, tmpLink } = await createLauncher(options);
  platform.mockRestore();
  onTestFinished(() => rmSync(tmpLink!));
  const sh = (script: string) => execFileSync('/bin/sh', ['-c', script], { env, encoding: 'utf8' }).trim();
  return { options, command, env, sh, root: user.root };
}

test('on macOS a job can check certificates, and Claude Code and zsh have a folder for temporary files', async () => {
  const { options, command, env } = await onMac();

  expect(command.join(' ')).toMatch(/sandbox-exec[^]*SystemConfiguration\.configd[^]*trustd\.agent/);
  expect(env).toMatchObject({ CLAUDE_CODE_TMPDIR: env.TMPDIR, TMPPREFIX: `${env.TMPDIR}/zsh` });
  expect([realpathSync(env.TMPDIR!), env.TMPDIR!.length < 40]).toEqual([options.folders.tmp, true]);
});

test('on macOS every read is denied, and then allowed for the system, the toolchains and the job', async () => {
  const user = machine('host');
  const tool = write(join(user.root, 'tools/bin/tool'), '');
  vi.stubEnv('PATH', `${dirname(tool)}:${process.env.PATH}`);
  const profile = (await onMac(user)).command.join(' ');

  const [, denied, allowed = ''] = /\(deny file-read\*\n([^]*?)\(allow file-read\*\n([^]*?)\n\(/.exec(profile) ?? [];
  expect(denied).toContain('(subpath "/")');
  for (const path of ['/usr/bin', '/etc/passwd', dirname(tool)]) expect(allowed).toContain(`(subpath "${path}")`);
  for (const path of ['/', '/usr', '/etc', '/tmp', user.root, user.home]) expect(allowed).not.toContain(`"${path}"`);
  expect(profile).toMatch(/\(allow file-read-metadata\s+\(vnode-type DIRECTORY\) \(vnode-type SYMLINK\)\)/);
});

test.each([
  ['', '/job/tmp.XXXXXXXXXX'],
  ['-d', '-d|/job/tmp.XXXXXXXXXX'],
  ['--directory -q', '--directory|-q|/job/tmp.XXXXXXXXXX'],
  ["-t 'my tool'", '/job/my tool.XXXXXXXXXX'],
  ['-dt tool -u', '-d|-u|/job/tool.XXXXXXXXXX'],
  ["-t ''", '/job/.XXXXXXXXXX'],
  ['-ttool here.XXXX', '/job/tool.XXXXXXXXXX|here.XXXX'],
  ['-d here.XXXX', '-d|here.XXXX'],
  ['-- -here.XXXX', '--|-here.XXXX'],
  ['-dp there -t tool', '-dp|there|-t|tool'],
  ['--tmpdir=there', '--tmpdir=there'],
  ['-t', '-t'],
  ['--version', '--version'],
])("`mktemp %s` reaches Apple's as %s", async (args, passed) => {
  const { sh, root } = await onMac();
  const script = readFileSync(sh('command -v mktemp'), 'utf8').replaceAll('/usr/bin/mktemp', "printf '%s|'");
  write(join(root, 'shown'), script);
  // bash is the `sh` of macOS.
  for (const shell of ['sh', 'bash --posix']) {
    expect(sh(`TMPDIR=/job/ ${shell} ${root}/shown ${args}`)).toBe(`${passed}|`);
  }
});

test("on macOS `mktemp` makes its files in the job's folder, even with TMPDIR unset", async () => {
  const { sh, options } = await onMac();
  const made = ['mktemp', 'mktemp -d -t tool', 'unset TMPDIR; mktemp'].map(sh);
  expect(made.map((path) => realpathSync(dirname(path)))).toEqual(made.map(() => options.folders.tmp));
  expect(made.map((path) => statSync(path).isDirectory())).toEqual([false, true, false]);
  expect(existsSync(sh('mktemp -u'))).toBe(false);
});

test("on macOS a `mktemp` that the user put before Apple's keeps its place", async () => {
  const user = machine('host');
  const own = write(join(user.home, 'gnubin/mktemp'), '');
  vi.stubEnv('PATH', `${dirname(own)}:${process.env.PATH}`);
  expect((await onMac(user)).sh('command -v mktemp')).toBe(own);
});
