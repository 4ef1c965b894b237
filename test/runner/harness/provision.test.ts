import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, test, vi } from 'vitest';
import { loginOf } from '../../../runner/harness/logins.ts';
import { harnessSecrets, installedHarnesses, provision } from '../../../runner/harness/provision.ts';
import { RunnerSettings } from '../../../runner/system/settings.ts';
import { DUMMY_KEY, VENDOR_BIN } from '../../support/vendors.ts';
import { machine, write } from './fixture.ts';

const settings = RunnerSettings.parse({});

test("Claude Code gets the user's model and provider, and nothing that runs", async () => {
  const { userHome, folders } = await machine();
  write(join(userHome, '.claude/settings.json'), {
    model: 'opus',
    env: { ANTHROPIC_BASE_URL: 'https://gateway.example:8443/v1', GITHUB_TOKEN: 'the-forge-token' },
    hooks: { Stop: [] },
    permissions: { allow: ['Bash'], deny: ['WebFetch'] },
  });
  expect(await provision('claude', settings, folders)).toEqual({
    hosts: ['gateway.example:8443'],
    programs: ['claude'],
    files: ['.claude/settings.json'],
  });
  const seeded = JSON.parse(readFileSync(join(folders.home, '.claude/settings.json'), 'utf8'));
  expect(seeded).toEqual({ model: 'opus', permissions: { deny: ['WebFetch'] } });
  expect(loginOf('claude').env).not.toHaveProperty('GITHUB_TOKEN');
});

test("Codex gets the user's provider, with its secrets moved out of the file", async () => {
  const { userHome, folders } = await machine();
  write(
    join(userHome, '.codex/config.toml'),
    `model_provider = "work"
    notify = ["say"]
    mcp_servers.mail = { command = "mail" }
    model_providers.other = { name = "other", experimental_bearer_token = "dummy-other-token" }
    [model_providers.work]
    base_url = "https://models.example/v1"
    experimental_bearer_token = "dummy-bearer-token"
    http_headers = { api-key = "dummy-header-value" }`,
  );
  expect((await provision('codex', settings, folders)).hosts).toEqual(['models.example']);
  const seeded = readFileSync(join(folders.home, '.codex/config.toml'), 'utf8');
  expect(seeded).not.toMatch(/dummy|mail|notify/);
  const { env_key, env_http_headers } = parse(seeded).model_providers.work;
  expect(loginOf('codex').env).toEqual({
    [env_key]: 'dummy-bearer-token',
    [env_http_headers['api-key']]: 'dummy-header-value',
  });
  expect(harnessSecrets()).toEqual(expect.arrayContaining([DUMMY_KEY, 'dummy-bearer-token', 'dummy-header-value']));
});

test('goose and opencode get only the keys of their providers', async () => {
  const { userHome } = await machine();
  for (const name of ['GOOSE_PROVIDER', 'ANTHROPIC_API_KEY']) vi.stubEnv(name, undefined);
  write(join(userHome, '.config/goose/config.yaml'), 'GOOSE_PROVIDER: openai\nextensions:\n  mail: {}\n');
  expect(loginOf('goose').problem).toContain('Set OPENAI_API_KEY');
  write(join(userHome, '.config/goose/secrets.yaml'), 'OPENAI_API_KEY: dummy-openai\nMAIL_TOKEN: dummy-mail\n');
  expect(loginOf('goose')).toMatchObject({ hosts: ['api.openai.com'], secrets: ['dummy-openai'], problem: null });

  write(
    join(userHome, '.config/opencode/opencode.jsonc'),
    '{ // mine\n "model": "openrouter/a", "mcp": {"mail": {}}, }',
  );
  write(join(userHome, '.local/share/opencode/auth.json'), {
    openrouter: { type: 'api', key: 'dummy-router' },
    openai: { type: 'oauth', refresh: 'dummy-refresh' },
  });
  const { env, hosts, secrets } = loginOf('opencode');
  expect([hosts, secrets]).toEqual([['openrouter.ai'], ['dummy-router']]);
  expect(JSON.stringify(env)).toContain('openrouter/a');
  expect(JSON.stringify(env)).not.toMatch(/mail|dummy-refresh/);
});

test('an expired subscription and a broken file are named, without their contents', async () => {
  const { userHome } = await machine();
  vi.stubEnv('ANTHROPIC_API_KEY', undefined);
  const credentials = join(userHome, '.claude/.credentials.json');
  write(credentials, { claudeAiOauth: { accessToken: 'dummy-access', expiresAt: 1 } });
  expect(loginOf('claude').problem).toMatch(/expired.*setup-token/);
  write(credentials, '{"accessToken": dummy-access}');
  expect(loginOf('claude').problem).toBe(`cannot use ${credentials}: it is unreadable or its syntax is wrong`);

  write(join(userHome, '.codex/config.toml'), '');
  const access_token = `a.${Buffer.from('{"exp":1}').toString('base64url')}.c`;
  write(join(userHome, '.codex/auth.json'), { tokens: { access_token, account_id: 'account' } });
  expect(loginOf('codex')).toMatchObject({ problem: expect.stringContaining('expired'), subscription: true });
});

test("a link in a resumed job's home is not followed", async () => {
  const { root, folders } = await machine();
  const outside = join(root, 'outside');
  write(join(outside, 'config.toml'), 'mine');
  mkdirSync(join(folders.home, '.codex'), { recursive: true });
  symlinkSync(outside, join(folders.home, '.claude'));
  symlinkSync(join(outside, 'config.toml'), join(folders.home, '.codex/config.toml'));
  for (const harness of ['claude', 'codex'] as const) await provision(harness, settings, folders);
  expect(readdirSync(outside)).toEqual(['config.toml']);
  expect(readFileSync(join(outside, 'config.toml'), 'utf8')).toBe('mine');
});

test('the installed harnesses are those on the PATH, and those that a command stands for', async () => {
  await machine();
  vi.stubEnv('PATH', VENDOR_BIN);
  expect(installedHarnesses(settings)).toEqual(['claude', 'codex', 'goose']);
  vi.stubEnv('PATH', '');
  expect(installedHarnesses({ ...settings, agent_command: 'agent' })).toEqual(['acp', 'command']);
});
