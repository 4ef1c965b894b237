import { readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'smol-toml';
import { expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { unitFor } from '../../../../runner/cli/service/units.ts';
import { startGitHub } from '../../../support/github/index.ts';
import { userIn } from '../init/clone.ts';

const AWKWARD = `it's "50%" $HOME & <\\co>`;
const read = (path: string) => readFileSync(path, 'utf8');

test('the installed script, started as a service manager would, brings the runner online', async () => {
  const forge = await startGitHub();
  onTestFinished(() => forge.stop());
  const server = userIn(forge.env, (await forge.createRepo()).cloneUrl);
  await server.start(['serve', '--port', '0', '--forge', 'github']).sees(/Serving/);
  const { url, client } = server.worker();
  const { token } = await client('createToken', { name: 'box' });

  const needed = { ...forge.env, SLUICE_RUNNER_TOKEN: token, ANTHROPIC_API_KEY: 'dummy-key', REGISTRY_TOKEN: AWKWARD };
  const user = userIn({ ...needed, SLUICE_ADMIN_TOKEN: 'not-for-runners', UNRELATED_KEY: 'not-for-runners' });
  // A runner probes every harness on its PATH, and this machine's own are not the test's to run.
  const PATH = user.home;
  for (const program of ['git', 'sh', 'ps', 'rm']) symlinkSync(which.sync(program), join(PATH, program));
  user.configure('[runner]\nslots = 3\nallow_read = ["data"]\n');
  const flags = ['--agent-command', 'true', '--sandbox', 'none', '--setup-env', 'REGISTRY_TOKEN', '--trust', 'acme'];
  const where = ['--url', url, '--state-dir', join(user.home, AWKWARD)];
  const { json } = await user.sluice(['runner', 'install', ...where, ...flags, '--json'], { PATH });

  expect(json.variables).toEqual([...Object.keys(needed), 'HOME', 'PATH'].toSorted());
  expect(statSync(json.script).mode & 0o777).toBe(0o600);
  const inTheOpen = read(json.unit) + read(json.config) + read(json.script).trim().split('\n').at(-1);
  for (const secret of [token, forge.token, 'dummy-key']) expect(inTheOpen).not.toContain(secret);
  expect(parse(read(json.config))).toMatchObject({
    trusted_owners: ['acme'],
    runner: { allow_read: [join(user.folder, 'data')] },
  });

  const service = execa('/bin/sh', [json.script], { cwd: '/', env: {}, extendEnv: false, reject: false });
  onTestFinished(() => void service.kill('SIGKILL'));
  await expect.poll(async () => (await client('runners', {})).runners).toMatchObject([{ name: 'box', slots: 3 }]);
  service.kill('SIGTERM');
  expect(await service).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('Any running agents go on') });
});

const place = { home: '/h', configHome: '/h/.config', script: `/${AWKWARD}/run.sh`, logFile: '/h/runner.log' };

test('the systemd unit quotes its path, and leaves jobs alive when it stops', () => {
  const lines = unitFor('linux', place).text.split('\n');
  expect(lines).toContain(String.raw`ExecStart=/bin/sh "/it's \"50%%\" $$HOME & <\\co>/run.sh"`);
  expect(lines).toContain('KillMode=process');
});

test('the launchd agent does the same', () => {
  const { path, text } = unitFor('darwin', place);
  expect(path).toBe('/h/Library/LaunchAgents/sluice.runner.plist');
  expect(text).toContain(String.raw`<string>/it's "50%" $HOME &#38; &#60;\co&#62;/run.sh</string>`);
  expect(text).toContain('<key>AbandonProcessGroup</key><true/>');
});
