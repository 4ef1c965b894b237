import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { sandboxSecrets } from '../../../runner/job/secrets.ts';
import { RunnerSettings } from '../../../runner/system/settings.ts';

test.each([
  ['NPM_TOKEN', 'abc-123-def', ['abc-123-def']],
  ['PIP_INDEX_URL', 'https://build:abc-123-def@packages.example:8443/simple', ['abc-123-def']],
  ['PIP_INDEX_URL', 'https://packages.example:8443/@team/simple', []],
  ['NODE_ENV', 'production-2', []],
  ['GIT_AUTHOR_EMAIL', 'bot@example.com', []],
  ['PROXY_AUTHORIZATION', 'abc-123-def', ['abc-123-def']],
  ['PGPASSWORD', 'postgres', []],
  ['DATABASE_URL', 'postgres://postgres:postgres@localhost/test', []],
])('the secrets in %s=%s', (name, value, secrets) => {
  const home = mkdtempSync(join(tmpdir(), 'sluice-secrets-'));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });
  for (const each of Object.keys(process.env)) vi.stubEnv(each, undefined);
  vi.stubEnv('HOME', home).stubEnv(name, value);
  expect(sandboxSecrets(RunnerSettings.parse({ setup_env: [name] }))).toEqual(secrets);
});
