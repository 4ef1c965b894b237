import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import which from 'which';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { PATH, type User } from '../support/user.ts';
import { VENDOR_BIN } from '../support/vendors.ts';
import { backlog, numbers, scene } from './scene.ts';

let forge: TestForge;
let repo: TestRepo;
beforeAll(async () => {
  forge = await startGitea();
  repo = await backlog(forge, 1);
});
afterAll(() => forge.stop());

function pathWithoutBubblewrap(user: User) {
  const folder = join(user.home, 'bin');
  mkdirSync(folder);
  for (const name of ['git', 'sh', 'bash', 'env', 'which', 'rm']) symlinkSync(which.sync(name), join(folder, name));
  return folder;
}

const MISTAKES: [string, number, RegExp, (user: User) => { args?: string[]; env?: Record<string, string> }][] = [
  [
    'an untrusted owner',
    2,
    /untrusted owner.*--trust elsewhere/,
    () => ({ args: ['--repo', `${forge.origin}/elsewhere/thing`] }),
  ],
  ['a bad token', 1, /FORGEJO_TOKEN/, () => ({ env: { FORGEJO_TOKEN: 'not-the-right-token' } })],
  [
    'an unknown repository',
    1,
    /nothing: there is no such repository/,
    () => ({ args: ['--repo', `${forge.origin}/${forge.owner}/nothing`] }),
  ],
  ['a wrong flag', 2, /--max-paralel[^]*--max-parallel/, () => ({ args: ['--max-paralel', '2'] })],
  ['a missing harness', 1, /claude.*[Ii]nstall/, () => ({ args: ['--driver', 'claude'] })],
  [
    'a logged-out harness',
    1,
    /log(ged)? ?in/i,
    () => ({ args: ['--driver', 'claude'], env: { PATH: `${VENDOR_BIN}:${PATH}` } }),
  ],
  ['a sandbox that cannot start', 1, /install.*bubblewrap/, (user) => ({ env: { PATH: pathWithoutBubblewrap(user) } })],
];

test.for(MISTAKES)('%s gives one clear message, and touches no issue', async ([, exitCode, message, mistake]) => {
  const { user, agents, drainArgs } = await scene(forge);
  const { args = [], env } = mistake(user);
  const { code, stderr } = await user.sluice(drainArgs([repo], ...args), env);
  expect(stderr).toMatch(message);
  expect(stderr.match(/^error:/gm)).toHaveLength(1);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(code).toBe(exitCode);
  expect([agents.calls, await repo.comments(1)]).toEqual([[], []]);
});

test('an empty repository waits with its reason, and costs no attempt', async () => {
  const empty = await backlog(forge, 1, { files: {} });
  const { drain } = await scene(forge);
  const { code, json } = await drain([empty], '--timeout', '4s');
  expect([code, numbers(json.waiting)]).toEqual([4, [1]]);
  expect(json.waiting[0].reason).toMatch(/costs no attempt.*is empty/);
  expect(await empty.comments(1)).toEqual([]);
});
