// opencode's models, providers and API keys on this machine.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import stripJsonComments from 'strip-json-comments';
import * as z from 'zod';
import { type GatewayAddress, type Provider, secretsOf } from '../../gateway/provider.ts';
import {
  baseUrlAt,
  hostsOf,
  type Login,
  NO_LOGIN,
  parseSettings,
  readSettings,
  secretsIn,
  variables,
} from '../login.ts';
import { addressesIn, configHome, dataHome, keysIn, KNOWN_PROVIDERS, providerVariables } from './providers.ts';

const REFERENCE = /\{(env|file):([^}]+)\}/g;

const ProviderEntry = z.looseObject({
  api: z.string().optional(),
  options: z
    .looseObject({
      baseURL: z.string().optional(),
      apiKey: z.string().optional(),
      authToken: z.string().optional(),
      headers: z.record(z.string(), z.string()).optional(),
    })
    .optional(),
});
type ProviderEntry = z.infer<typeof ProviderEntry>;

/** All that is taken from the user's config: no plugins or MCP servers. */
const Config = z.object({
  model: z.string().optional(),
  small_model: z.string().optional(),
  provider: z.record(z.string(), ProviderEntry).optional(),
});
type Config = z.infer<typeof Config>;

const Auth = z.record(z.string(), z.object({ type: z.string(), key: z.string().optional() }));

const parseJsonc = (text: string): unknown => JSON.parse(stripJsonComments(text, { trailingCommas: true }));

function readConfig(): Config {
  const read = (file: string): Config => readSettings(join(configHome(), 'opencode', file), parseJsonc, Config);
  const inline = (): string => process.env.OPENCODE_CONFIG_CONTENT ?? '';
  return {
    ...read('opencode.json'),
    ...read('opencode.jsonc'),
    ...parseSettings('OPENCODE_CONFIG_CONTENT', inline, parseJsonc, Config),
  };
}

/** Fills in `{env:NAME}` and `{file:PATH}`, as opencode would outside the sandbox. */
function resolved(text: string | undefined): string | undefined {
  const fromFile = (path: string): string =>
    readFileSync(resolve(configHome(), 'opencode', path.replace(/^~(?=\/)/, homedir())), 'utf8');
  const valueOf = (_: string, kind: string, name: string): string =>
    (kind === 'env' ? (process.env[name] ?? '') : fromFile(name)).trim();
  return text?.replace(REFERENCE, valueOf) || undefined;
}

/** Its `url` is empty if Sluice does not know it. */
function providerOf(name: string, { api, options = {} }: ProviderEntry, storedKey: string | undefined): Provider {
  const env = providerVariables(name);
  const known = KNOWN_PROVIDERS[name];
  const headers = Object.entries(options.headers ?? {}).map(([header, value]) => [header, resolved(value) ?? '']);
  return {
    url:
      resolved(options.baseURL ?? api) ??
      addressesIn(env)[`${name.toUpperCase()}_BASE_URL`] ??
      (known ? known.host + known.path : ''),
    key: resolved(options.apiKey ?? options.authToken) ?? storedKey ?? Object.values(keysIn(env))[0],
    headers: Object.fromEntries(headers) as Record<string, string>,
  };
}

export function opencodeLogin(gateway: GatewayAddress): Login {
  const config = readConfig();
  const stored = readSettings(join(dataHome(), 'opencode/auth.json'), JSON.parse, Auth);
  const storedKey = (name: string): string | undefined => (stored[name]?.type === 'api' ? stored[name].key : undefined);
  const names = new Set([
    ...Object.keys(config.provider ?? {}),
    ...Object.keys(stored).filter(storedKey),
    ...Object.keys(KNOWN_PROVIDERS).filter((name) => secretsIn(providerVariables(name)).length > 0),
  ]);

  const login: Login = { ...NO_LOGIN, providers: {}, hosts: [], secrets: [] };
  const entries: Record<string, ProviderEntry> = {};
  const unplaced: string[] = [];
  for (const name of names) {
    const entry = config.provider?.[name] ?? {};
    const provider = providerOf(name, entry, storedKey(name));
    const own = secretsOf(provider);
    login.secrets.push(...own);
    if (own.length === 0) {
      entries[name] = entry;
      login.hosts.push(...hostsOf([provider.url]));
    } else if (provider.url) {
      const path = encodeURIComponent(name);
      const keyOption = entry.options?.authToken === undefined ? 'apiKey' : 'authToken';
      const access = { baseURL: baseUrlAt(gateway, path), apiKey: undefined, headers: undefined };
      const options = { ...entry.options, ...access, [keyOption]: gateway.key };
      entries[name] = { ...entry, api: undefined, options };
      login.providers[path] = provider;
    } else unplaced.push(name);
  }

  const content = JSON.stringify({ ...config, provider: entries, autoupdate: false, share: 'disabled' });
  // A credential that the config names in some other place is left out. It can be given with `--pass-env`.
  const referenced = referencedIn(content);
  const secrets = [...login.secrets, ...secretsIn(referenced)];
  const plain = Object.entries(referenced).filter(([, value]) => !secrets.includes(value));
  const providerNames = [...names].flatMap((name) => Object.keys(providerVariables(name)));
  return {
    ...login,
    env: {
      ...Object.fromEntries(plain),
      OPENCODE_CONFIG_CONTENT: content,
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_PROJECT_CONFIG: '1',
    },
    secrets,
    variables: [...providerNames, ...Object.keys(referencedIn(JSON.stringify(config)))],
    problem: problemOf(config, Object.keys(entries), unplaced),
  };
}

function referencedIn(json: string): Record<string, string> {
  const names = [...json.matchAll(/\{env:(\w+)\}/g)].map(([, name]) => name);
  return variables(new RegExp(`^(${names.join('|')})$`));
}

/** A provider with a key and no address is left out, since only the gateway may hold its key. */
function problemOf({ model }: Config, usable: string[], unplaced: string[]): string | null {
  const needed = unplaced.find((name) => usable.length === 0 || model?.startsWith(`${name}/`));
  if (needed) return `Sluice does not know where opencode's ${needed} provider is. Set its options.baseURL.`;
  return usable.length > 0 ? null : 'opencode is not logged in. Give it an API key with `opencode auth login`.';
}
