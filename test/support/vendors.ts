// The environment in which a product process finds the pinned harnesses, and they talk to the scripted model.
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export const VENDOR_BIN = join(import.meta.dirname, '../vendors/node_modules/.bin');

export const DUMMY_KEY = 'dummy-key-for-the-scripted-model';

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
