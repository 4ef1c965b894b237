import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { checkSandbox } from '../../../runner/sandbox/open.ts';
import { machine, run, serve, settingsFor, write } from './machine.ts';

test('the check names the remedy when user namespaces are off', async () => {
  const { home } = machine('host');
  write(join(home, 'bin/bwrap'), '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1');
  vi.stubEnv('PATH', `${home}/bin:${process.env.PATH}`);
  await expect(checkSandbox(settingsFor('host'))).rejects.toThrow('sudo sysctl');
});

test.each(['GITHUB_TOKEN', 'GH_TOKEN', 'FORGEJO_TOKEN', 'SLUICE_ADMIN_TOKEN'])('%s is never passed', async (name) => {
  for (const key of ['pass_env', 'setup_env']) {
    await expect(checkSandbox(settingsFor('none', { [key]: [name] }))).rejects.toMatchObject({
      message: expect.stringContaining(`${name} is refused`),
      exitCode: 2,
    });
  }
});

test('package managers are asked for their registries once, and only when a job needs it', async () => {
  const { home, open } = machine('host');
  const port = await serve((_, response) => response.end());
  const asked = join(home, 'asked');
  write(join(home, 'bin/npm'), `#!/bin/sh\necho asked >> ${asked}; echo http://127.0.0.1:${port}/`);
  vi.stubEnv('PATH', `${home}/bin:${process.env.PATH}`);
  const request = `http.get(process.env.HTTP_PROXY, { path: 'http://127.0.0.1:${port}/', agent: new http.Agent() },
    (response) => console.log(response.resume().statusCode))`;

  const jobs = [await open(), await open()];
  expect(existsSync(asked)).toBe(false);
  for (const { sandbox } of jobs) expect((await run(sandbox, ['node', '-e', request])).stdout).toBe('200\n');
  expect(readFileSync(asked, 'utf8')).toBe('asked\n');
});
