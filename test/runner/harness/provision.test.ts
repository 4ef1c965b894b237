import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import type { Gateway } from '../../../runner/gateway/gateway.ts';
import { loginOf } from '../../../runner/harness/logins.ts';
import { harnessSecrets, installedHarnesses, provision } from '../../../runner/harness/provision.ts';
import { RunnerSettings } from '../../../runner/system/settings.ts';
import type { HarnessName } from '../../../src/protocol/vocabulary.ts';
import { DUMMY_KEY, VENDOR_BIN } from '../../support/vendors.ts';
import { machine, write } from './fixture.ts';

const settings = RunnerSettings.parse({});
const gateway = { url: 'http://127.0.0.1:1', key: 'job-key' } as Gateway;

/** All that a harness is given, as text to search in. */
function given(harness: HarnessName) {
  const { env, files } = loginOf(harness, gateway);
  return JSON.stringify([env, files]);
}

test("Claude Code gets the user's model, the gateway as its provider, and nothing that runs", async () => {
  const { userHome, folders } = await machine();
  write(join(userHome, '.claude/settings.json'), {
    model: 'opus',
    env: {
      ANTHROPIC_BASE_URL: 'https://proxy.example:8443/v1',
      ANTHROPIC_AUTH_TOKEN: 'dummy-token',
      CLAUDE_CODE_OAUTH_TOKEN: 'dummy-subscription',
      GITHUB_TOKEN: 'dummy-forge-token',
    },
    hooks: { Stop: [] },
    permissions: { allow: ['Bash'], deny: ['WebFetch'] },
  });
  expect(await provision('claude', settings, folders, gateway)).toEqual({
    hosts: ['127.0.0.1:1'],
    programs: ['claude'],
    files: ['.claude/settings.json'],
  });
  const seeded = JSON.parse(readFileSync(join(folders.home, '.claude/settings.json'), 'utf8'));
  expect(seeded).toEqual({ model: 'opus', permissions: { deny: ['WebFetch'] }, skipWebFetchPreflight: true });
  expect(given('claude')).not.toMatch(/dummy|proxy\.example/);
  expect(loginOf('claude').providers).toEqual({
    claude: { url: 'https://proxy.example:8443/v1', key: DUMMY_KEY, headers: { authorization: 'Bearer dummy-token' } },
  });
});

test("Codex gets the user's provider, whose address and secrets go to the gateway", async () => {
  const { userHome } = await machine();
  write(
    join(userHome, '.codex/config.toml'),
    `model_provider = "work"
    notify = ["say"]
    mcp_servers.mail = { command = "mail" }
    model_providers.other = { name = "other", experimental_bearer_token = "dummy-other-token" }
    [model_providers.work]
    base_url = "https://models.example/v1"
    experimental_bearer_token = "dummy-bearer-token"
    query_params = { code_key = "dummy-query-value" }
    http_headers = { api-key = "dummy-header-value" }`,
  );
  expect(given('codex')).not.toMatch(/dummy|mail|notify|models\.example/);
  expect(loginOf('codex').providers.codex).toEqual({
    url: 'https://models.example/v1?code_key=dummy-query-value',
    key: 'dummy-bearer-token',
    headers: { 'api-key': 'dummy-header-value' },
  });
  expect(harnessSecrets()).toEqual(
    expect.arrayContaining([DUMMY_KEY, 'dummy-bearer-token', 'dummy-header-value', 'dummy-query-value']),
  );
});

test('goose gets no key, and a provider that cannot be put behind the gateway is refused', async () => {
  const { userHome } = await machine();
  for (const name of ['GOOSE_PROVIDER', 'ANTHROPIC_API_KEY']) vi.stubEnv(name, undefined);
  write(join(userHome, '.config/goose/config.yaml'), 'GOOSE_PROVIDER: openai\nextensions:\n  mail: {}\n');
  expect(loginOf('goose').problem).toContain('Set OPENAI_API_KEY');
  write(join(userHome, '.config/goose/secrets.yaml'), 'OPENAI_API_KEY: dummy-openai\nMAIL_TOKEN: dummy-mail\n');
  expect(loginOf('goose')).toMatchObject({ hosts: [], providers: { OPENAI_HOST: { url: 'https://api.openai.com' } } });
  expect(given('goose')).not.toContain('dummy');

  vi.stubEnv('OPENAI_HOST', 'https://models.example').stubEnv('OPENAI_BASE_PATH', 'inference/v1/chat/completions');
  expect(loginOf('goose')).toMatchObject({
    env: { OPENAI_BASE_PATH: 'chat/completions' },
    providers: { OPENAI_HOST: { url: 'https://models.example/inference/v1/', key: 'dummy-openai' } },
  });
  vi.stubEnv('OPENAI_HOST', 'models.example');
  expect(loginOf('goose').problem).toContain('is not an address');

  vi.stubEnv('GOOSE_PROVIDER', 'groq').stubEnv('GROQ_API_KEY', 'dummy-groq');
  expect([loginOf('goose').problem, given('goose')]).toEqual([expect.stringContaining('OPENAI_HOST'), '[{},{}]']);
  vi.stubEnv('GOOSE_PROVIDER', 'ollama').stubEnv('OLLAMA_HOST', 'http://localhost:11434');
  expect(loginOf('goose')).toMatchObject({ hosts: ['localhost:11434'], problem: null });
});

test('opencode and gemini get no key, wherever the user keeps it', async () => {
  const { userHome } = await machine();
  vi.stubEnv('ANTHROPIC_API_KEY', undefined)
    .stubEnv('WORK_KEY', 'dummy-work')
    .stubEnv('GEMINI_API_KEY', 'dummy-gemini');
  write(join(userHome, 'team.key'), 'dummy-team\n');
  const options = {
    baseURL: 'https://work.example/v1',
    apiKey: '{env:WORK_KEY}',
    headers: { 'x-key': '{file:~/team.key}' },
  };
  const models = { a: { headers: { authorization: 'Bearer {env:WORK_KEY}' } } };
  const provider = { work: { options, models }, local: { options: { baseURL: 'http://localhost:1234/v1' } } };
  const config = (model: string) =>
    `{ // mine\n "model": "${model}", "mcp": {"mail": {}}, "provider": ${JSON.stringify(provider)}, }`;
  write(join(userHome, '.config/opencode/opencode.jsonc'), config('openrouter/a'));
  write(join(userHome, '.local/share/opencode/auth.json'), {
    openrouter: { type: 'api', key: 'dummy-router' },
    elsewhere: { type: 'api', key: 'dummy-elsewhere' },
    openai: { type: 'oauth', refresh: 'dummy-refresh' },
  });
  const { hosts, providers, variables } = loginOf('opencode');
  expect([hosts, variables]).toEqual([['localhost:1234'], ['WORK_KEY']]);
  expect(providers).toEqual({
    work: { url: 'https://work.example/v1', key: 'dummy-work', headers: { 'x-key': 'dummy-team' } },
    openrouter: { url: 'https://openrouter.ai/api/v1', key: 'dummy-router', headers: {} },
  });
  expect(given('opencode')).toContain('openrouter/a');
  expect(given('opencode') + given('gemini')).not.toMatch(/mail|dummy/);
  write(join(userHome, '.config/opencode/opencode.jsonc'), config('elsewhere/a'));
  expect(loginOf('opencode').problem).toContain('Set its options.baseURL');
});

test('an expired subscription and a broken file are named, without their contents', async () => {
  const { userHome } = await machine();
  const auth = join(userHome, '.codex/auth.json');
  write(join(userHome, '.codex/config.toml'), '');
  const access_token = `a.${Buffer.from('{"exp":1}').toString('base64url')}.c`;
  write(auth, { tokens: { access_token, account_id: 'account' } });
  expect(loginOf('codex')).toMatchObject({ problem: expect.stringContaining('expired'), hosts: ['chatgpt.com'] });
  write(auth, '{"access_token": dummy-access}');
  expect(loginOf('codex').problem).toBe(`cannot use ${auth}: it is unreadable or its syntax is wrong`);
});

test("a link in a resumed job's home is not followed", async () => {
  const { root, folders } = await machine();
  const outside = join(root, 'outside');
  write(join(outside, 'config.toml'), 'mine');
  mkdirSync(join(folders.home, '.codex'), { recursive: true });
  symlinkSync(outside, join(folders.home, '.claude'));
  symlinkSync(join(outside, 'config.toml'), join(folders.home, '.codex/config.toml'));
  for (const harness of ['claude', 'codex'] as const) await provision(harness, settings, folders, gateway);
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
