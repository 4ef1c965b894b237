// The logins and provider settings of the ACP agents that Sluice knows by name.
import { homedir } from 'node:os';
import { join } from 'node:path';
import stripJsonComments from 'strip-json-comments';
import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import { hostsOf, type Login, NO_LOGIN, parseSettings, readSettings, secretsIn, variables } from '../login.ts';

/** Any other provider needs an address in its settings, or `--allow-host`. */
const HOSTS: Record<string, string> = {
  anthropic: 'api.anthropic.com',
  openai: 'api.openai.com',
  google: 'generativelanguage.googleapis.com',
  openrouter: 'openrouter.ai',
  opencode: 'opencode.ai',
};

const KEEP_PATH = 'export PATH="${SANDBOX_PATH:-$PATH}"\n';

const Table = z.record(z.string(), z.unknown());

const parseJsonc = (text: string): unknown => JSON.parse(stripJsonComments(text, { trailingCommas: true }));

const configHome = (): string => process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
const dataHome = (): string => process.env.XDG_DATA_HOME || join(homedir(), '.local/share');

/** A provider's key and address, and none of the other credentials that share its prefix. */
function providerVariables(provider: string, from?: Record<string, unknown>): Record<string, string> {
  const prefix = provider.toUpperCase().replace(/\W/g, '_');
  const names = '(GENERATIVE_AI_)?API_KEY|HOST|BASE_URL|BASE_PATH|ENDPOINT|DEPLOYMENT_NAME|API_VERSION';
  return variables(new RegExp(`^${prefix}_(${names})$`), from);
}

function hostsFor(provider: string, addresses: (string | undefined)[]): string[] {
  const named = hostsOf(addresses);
  return named.length > 0 ? named : [HOSTS[provider] ?? []].flat();
}

const addressesIn = (env: Record<string, string>): string[] => Object.values(variables(/(HOST|URL|ENDPOINT)$/, env));

export function gooseLogin(): Login {
  const read = (file: string): Record<string, unknown> =>
    readSettings(join(configHome(), 'goose', file), parseYaml, Table);
  const known = { ...read('config.yaml'), ...read('secrets.yaml'), ...variables(/./) };
  const own = variables(/^GOOSE_(PROVIDER|MODEL|MODE|TEMPERATURE|CONTEXT_LIMIT)$/, known);
  const provider = own.GOOSE_PROVIDER ?? '';
  const env = { ...own, ...providerVariables(provider, known) };
  const secrets = secretsIn(env);
  const keyless = provider in HOSTS && secrets.length === 0 && addressesIn(env).length === 0;
  const problem = keyless
    ? `goose is not logged in: its keyring is out of the sandbox's reach. Set ${provider.toUpperCase()}_API_KEY.`
    : null;
  return {
    ...NO_LOGIN,
    env: { ...env, GOOSE_DISABLE_KEYRING: '1', GOOSE_TELEMETRY_ENABLED: 'false' },
    files: { '.profile': KEEP_PATH, '.zprofile': KEEP_PATH },
    hosts: hostsFor(provider, addressesIn(env)),
    secrets,
    problem: provider
      ? problem
      : 'goose has no provider. Run `goose configure`, or set GOOSE_PROVIDER and GOOSE_MODEL.',
  };
}

const OpencodeProvider = z.looseObject({
  options: z.looseObject({ baseURL: z.string().optional(), apiKey: z.string().optional() }).optional(),
});
/** All that is taken from the user's config: no plugins or MCP servers. */
const OpencodeConfig = z.object({
  model: z.string().optional(),
  small_model: z.string().optional(),
  provider: z.record(z.string(), OpencodeProvider).optional(),
});
const OpencodeAuth = z.record(z.string(), z.object({ type: z.string(), key: z.string().optional() }));

export function opencodeLogin(): Login {
  const read = (file: string): z.infer<typeof OpencodeConfig> =>
    readSettings(join(configHome(), 'opencode', file), parseJsonc, OpencodeConfig);
  const inline = parseSettings(
    'OPENCODE_CONFIG_CONTENT',
    () => process.env.OPENCODE_CONFIG_CONTENT ?? '',
    parseJsonc,
    OpencodeConfig,
  );
  const config = { ...read('opencode.json'), ...read('opencode.jsonc'), ...inline };
  const stored = readSettings(join(dataHome(), 'opencode/auth.json'), JSON.parse, OpencodeAuth);
  const keys = Object.entries(stored).filter(([, { type }]) => type === 'api');
  const content = JSON.stringify({ ...config, autoupdate: false, share: 'disabled' });

  const configured = [...Object.keys(config.provider ?? {}), ...keys.map(([name]) => name)];
  const withKey = Object.keys(HOSTS).filter((name) => secretsIn(providerVariables(name)).length > 0);
  const providers = [...new Set([...configured, ...withKey])];
  const referenced = [...content.matchAll(/\{env:(\w+)\}/g)].map(([, name]) => variables(new RegExp(`^${name}$`)));
  const env = Object.fromEntries(
    [...providers.map((name) => providerVariables(name)), ...referenced].flatMap(Object.entries),
  );
  const optionsOf = (name: string): z.infer<typeof OpencodeProvider>['options'] => config.provider?.[name]?.options;
  const written = [...keys.map(([, { key }]) => key), ...providers.map((name) => optionsOf(name)?.apiKey)];
  return {
    ...NO_LOGIN,
    env: {
      ...env,
      OPENCODE_CONFIG_CONTENT: content,
      OPENCODE_AUTH_CONTENT: JSON.stringify(Object.fromEntries(keys)),
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_PROJECT_CONFIG: '1',
    },
    hosts: providers.flatMap((name) =>
      hostsFor(name, [optionsOf(name)?.baseURL, ...addressesIn(providerVariables(name))]),
    ),
    secrets: [...secretsIn(env), ...written.filter((key) => key !== undefined).filter((key) => !key.startsWith('{'))],
    problem: providers.length > 0 ? null : 'opencode is not logged in. Give it an API key with `opencode auth login`.',
  };
}

export function geminiLogin(): Login {
  const env = variables(/^(GEMINI_API_KEY|GEMINI_MODEL|GOOGLE_GEMINI_BASE_URL)$/);
  const settings = {
    security: { auth: { selectedType: 'gemini-api-key' } },
    privacy: { usageStatisticsEnabled: false },
  };
  return {
    ...NO_LOGIN,
    env,
    files: { '.gemini/settings.json': JSON.stringify(settings) },
    hosts: hostsFor('google', addressesIn(env)),
    secrets: secretsIn(env),
    problem: env.GEMINI_API_KEY ? null : 'gemini is not logged in. Set GEMINI_API_KEY.',
  };
}
