import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { tokensFor, workerSecretsIn } from '../../../../runner/cli/config/credentials.ts';
import { gitOrigin } from '../../../../runner/cli/config/repos.ts';
import { stateDirOf } from '../../../../runner/cli/config/state-dir.ts';
import { Config } from '../../../../src/protocol/settings.ts';

const scratch = mkdtempSync(join(tmpdir(), 'sluice-config-'));
afterAll(() => rmSync(scratch, { recursive: true }));
writeFileSync(join(scratch, 'gh'), '#!/bin/sh\necho "gh $*"\n', { mode: 0o755 });

const WITH_GH = { PATH: scratch };
const WITHOUT_GH = { PATH: join(scratch, 'absent') };
const config = (repo: string, hosts = {}) => Config.parse({ hosts, scopes: { core: { repos: [repo] } } });

test.for([
  [{ GITHUB_TOKEN: 'first\n', GH_TOKEN: 'second' }, 'first'],
  [{ GITHUB_TOKEN: '', GH_TOKEN: 'second' }, 'second'],
  [{}, 'gh auth token --hostname github.com'],
  [{ GITHUB_APP_ID: '1', GITHUB_APP_PRIVATE_KEY: 'key' }, undefined],
])("GitHub's token with %j", async ([env, token]) => {
  expect(await tokensFor(config('a/b'), { ...WITH_GH, ...env })).toEqual({ GITHUB_TOKEN: token });
});

test.for([
  [config('a/b'), WITHOUT_GH, 'no token for https://github.com. Set GITHUB_TOKEN, or log in with: gh auth login'],
  [config('git.example.com/a/b'), { ...WITH_GH, GITHUB_TOKEN: 't' }, 'Set FORGEJO_TOKEN.'],
  [config('a/b', { 'github.com': { token_env: 'MINE' } }), { ...WITH_GH, GITHUB_TOKEN: 't' }, 'Set MINE.'],
  [config('a/b'), { ...WITH_GH, GITHUB_APP_ID: '1' }, 'also needs GITHUB_APP_PRIVATE_KEY'],
])('a missing credential is named (%#)', async ([settings, env, message]) => {
  await expect(tokensFor(settings, env)).rejects.toThrow(message);
});

test('the Worker gets its own secrets and no others', () => {
  const env = { SLUICE_WEBHOOK_SECRET: 's', SLUICE_NOTIFY_URL: '', ANTHROPIC_API_KEY: 'k' };
  expect(workerSecretsIn(env)).toEqual({ SLUICE_WEBHOOK_SECRET: 's' });
});

test.for([
  ['https://me:secret@git.example.com/acme/api.git', 'https://git.example.com/acme/api'],
  ['git@github.com:acme/api.git', 'acme/api'],
  ['backups/api.git', null],
])('the origin %s is %s', async ([url, repo]) => {
  const folder = mkdtempSync(join(scratch, 'repo-'));
  const git = (...args: string[]) => execFileSync('git', args, { cwd: folder, env: { PATH: process.env.PATH } });
  git('init', '--quiet', '--initial-branch=main');
  expect(await gitOrigin(folder)).toBeNull();
  git('remote', 'add', 'origin', url);
  expect(await gitOrigin(folder)).toBe(repo);
});

test('the flag names the state folder before the environment does', () => {
  expect(stateDirOf('flag', { SLUICE_STATE_DIR: '/env' })).toBe(resolve('flag'));
  expect(stateDirOf(undefined, { SLUICE_STATE_DIR: '/env' })).toBe('/env');
});
