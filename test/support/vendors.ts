// The environment in which a product process finds the pinned harnesses, and they talk to the scripted model.
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export const VENDOR_BIN = join(import.meta.dirname, '../vendors/node_modules/.bin');

/** Not written out, so that a search of the sandbox's files cannot find it in this one. */
export const DUMMY_KEY = ['dummy-key', 'for-the-scripted-model'].join('-');

/**
 * A command that prints `found=N`: how often `secret` is in any process's environment or arguments, or in any file that
 * the sandbox shows, apart from the system's and the vendors' programs. It does not hold the secret itself.
 */
export function searchesFor(secret: string): string {
  const pattern = `[${secret[0]}]${secret.slice(1)}`;
  const skipped = ['proc', 'sys', 'dev', 'usr', 'lib', 'lib64', 'node_modules', '.tools', 'vendors'];
  const files = `grep -rIs -D skip ${skipped.map((name) => `--exclude-dir=${name}`).join(' ')} '${pattern}' /`;
  return `echo found=$({ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ${files}; } 2>/dev/null | grep -ac '${pattern}')`;
}

/** A command that calls the model named `shell` many times at once, with what it inherits from Claude Code. */
export function callsFromShell(times: number): string {
  const request = `{ method: 'POST', headers: { 'x-api-key': process.env.ANTHROPIC_API_KEY }, body: JSON.stringify({ model: 'shell', messages: [] }) }`;
  return `node -e "for (let n = 0; n < ${times}; n++) fetch(process.env.ANTHROPIC_BASE_URL + '/v1/messages', ${request})"`;
}

/** A whole environment, with `home` as the user's. Codex takes its provider from a file, which is written there. */
export function vendorEnv(model: { url: string }, home: string): Record<string, string> {
  mkdirSync(join(home, '.codex'), { recursive: true });
  writeFileSync(
    join(home, '.codex/config.toml'),
    `model = "scripted"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "${model.url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0
`,
  );
  return {
    HOME: home,
    PATH: `${VENDOR_BIN}${delimiter}${process.env.PATH}`,
    ANTHROPIC_API_KEY: DUMMY_KEY,
    ANTHROPIC_BASE_URL: model.url,
    CLAUDE_CODE_MAX_RETRIES: '0',
    SCRIPTED_API_KEY: DUMMY_KEY,
    GOOSE_PROVIDER: 'anthropic',
    GOOSE_MODEL: 'scripted',
    ANTHROPIC_HOST: model.url,
  };
}
