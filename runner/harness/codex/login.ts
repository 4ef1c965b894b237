// Codex's login and provider settings on this machine.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import * as z from 'zod';
import { type GatewayAddress, type Provider, secretsOf } from '../../gateway/provider.ts';
import { jsonOf } from '../../system/json.ts';
import { baseUrlAt, hostsOf, type Login, NO_LOGIN, readSettings } from '../login.ts';

export const LOG_IN = 'Run `codex login`, or set CODEX_API_KEY.';

const Names = z.record(z.string(), z.string());

/** One of `[model_providers]`. */
const ProviderTable = z.looseObject({
  base_url: z.string().optional(),
  env_key: z.string().optional(),
  experimental_bearer_token: z.string().optional(),
  http_headers: Names.optional(),
  env_http_headers: Names.optional(),
  query_params: Names.optional(),
  requires_openai_auth: z.boolean().optional(),
});
type ProviderTable = z.infer<typeof ProviderTable>;

/** All that is taken from the user's config: no hooks, plugins, MCP servers or trusted projects. */
const Config = z.object({
  model: z.string().optional(),
  model_provider: z.string().optional(),
  model_reasoning_effort: z.string().optional(),
  model_context_window: z.number().optional(),
  openai_base_url: z.string().optional(),
  chatgpt_base_url: z.string().optional(),
  model_providers: z.record(z.string(), ProviderTable).default({}),
  features: z.object({ goals: z.boolean().optional() }).default({}),
});

/** The refresh token is never read: using a copy of it would log the user out. */
const Auth = z.object({
  OPENAI_API_KEY: z.string().nullish(),
  tokens: z.object({ access_token: z.string(), account_id: z.string() }).nullish(),
});

const UNATTENDED = {
  check_for_update_on_startup: false,
  // A login shell would replace the PATH that finds the machine's toolchains.
  allow_login_shell: false,
  analytics: { enabled: false },
  // Credentials stay in the process's memory, out of reach of `setup` and `verify`.
  cli_auth_credentials_store: 'ephemeral',
};
const FEATURES_OFF = ['hooks', 'plugins', 'apps', 'shell_snapshot', 'unbounded_connection_retries', 'image_generation'];

export type Account =
  { type: 'apiKey'; apiKey: string } | { type: 'chatgptAuthTokens'; accessToken: string; chatgptAccountId: string };

const codexHome = (): string => process.env.CODEX_HOME || join(homedir(), '.codex');

/** The parameters of `account/login/start`. */
export function codexAccount(): Account | null {
  const { OPENAI_API_KEY: stored, tokens } = readSettings(join(codexHome(), 'auth.json'), JSON.parse, Auth);
  const apiKey = process.env.CODEX_API_KEY || (tokens ? null : stored || process.env.OPENAI_API_KEY);
  if (apiKey) return { type: 'apiKey', apiKey: apiKey.trim() };
  if (!tokens) return null;
  return { type: 'chatgptAuthTokens', accessToken: tokens.access_token, chatgptAccountId: tokens.account_id };
}

export function codexLogin(gateway: GatewayAddress): Login {
  const { model_providers: tables, ...config } = readSettings(join(codexHome(), 'config.toml'), parse, Config);
  const name = config.model_provider ?? 'openai';
  const openaiUrl = config.openai_base_url ?? (process.env.OPENAI_BASE_URL || undefined);
  const table = tables[name] ?? { requires_openai_auth: name === 'openai' };
  const stored = codexAccount();
  const account = table.requires_openai_auth && !table.env_key && !table.experimental_bearer_token ? stored : null;
  const provider = providerOf(table, openaiUrl, account);

  const login = (baseUrl: string | undefined, given: ProviderTable, env: Record<string, string>): Login => {
    const seeded = {
      ...config,
      ...UNATTENDED,
      openai_base_url: baseUrl,
      features: { ...config.features, ...Object.fromEntries(FEATURES_OFF.map((feature) => [feature, false])) },
      shell_environment_policy: { exclude: Object.keys(env) },
      model_providers: name in tables ? { [name]: given } : {},
    };
    const missing = table.env_key !== undefined && !provider.key;
    return {
      ...NO_LOGIN,
      env,
      files: { '.codex/config.toml': stringify(seeded) },
      secrets: [...secretsOf(provider), ...(stored ? ['apiKey' in stored ? stored.apiKey : stored.accessToken] : [])],
      variables: [
        ...(account?.type === 'apiKey' ? ['CODEX_API_KEY', 'OPENAI_API_KEY'] : []),
        ...variablesNamedBy(table),
      ],
      problem: missing ? `Codex's provider "${name}" is not logged in. Set ${table.env_key}.` : null,
    };
  };

  const subscription = account?.type === 'chatgptAuthTokens';
  if (!subscription && secretsOf(provider).length > 0) {
    const url = baseUrlAt(gateway, 'codex');
    // Codex uses Azure's dialect if it finds that word in the address, which it no longer sees, or as the name.
    const azure = /azure/i.test(provider.url) && { name: 'azure' };
    const keyed = {
      ...withoutAccess(table),
      ...azure,
      base_url: url,
      ...(!account && { env_key: 'CODEX_PROVIDER_TOKEN' }),
    };
    return {
      ...login(url, keyed, account ? {} : { CODEX_PROVIDER_TOKEN: gateway.key }),
      providers: { codex: provider },
    };
  }

  // The headers go through variables, so that they are not written into the sandbox.
  const headers = Object.entries(provider.headers ?? {}).map(([header, value], at) => ({
    header,
    value,
    variable: `CODEX_PROVIDER_HEADER_${at}`,
  }));
  const env_http_headers = Object.fromEntries(headers.map(({ header, variable }) => [header, variable]));
  const env = Object.fromEntries(headers.map(({ variable, value }) => [variable, value]));
  const direct = login(openaiUrl, { ...table, http_headers: undefined, env_http_headers }, env);
  if (!subscription) return { ...direct, hosts: hostsOf([table.base_url]) };
  return {
    ...direct,
    hosts: hostsOf([table.base_url ?? openaiUrl, config.chatgpt_base_url ?? 'https://chatgpt.com']),
    subscription,
    problem: hasExpired(account.accessToken) ? "Codex's login has expired. Open `codex` to renew it." : null,
  };
}

const variablesNamedBy = ({ env_key: key, env_http_headers: headers = {} }: ProviderTable): string[] =>
  [key ?? [], Object.values(headers)].flat();

function providerOf(table: ProviderTable, openaiUrl: string | undefined, account: Account | null): Provider {
  const valueOf = (variable: string): string | undefined => process.env[variable]?.trim() || undefined;
  const fromVariables = Object.entries(table.env_http_headers ?? {}).flatMap(([header, variable]) => {
    const value = valueOf(variable);
    return value === undefined ? [] : [[header, value] as const];
  });
  const query = new URLSearchParams(table.query_params).toString();
  const own = table.env_key === undefined ? table.experimental_bearer_token : valueOf(table.env_key);
  return {
    url: `${table.base_url ?? openaiUrl ?? 'https://api.openai.com/v1'}${query && `?${query}`}`,
    key: account?.type === 'apiKey' ? account.apiKey : own,
    headers: { ...table.http_headers, ...Object.fromEntries(fromVariables) },
  };
}

/** Leaves out what the gateway adds to each call. */
const withoutAccess = (table: ProviderTable): ProviderTable => ({
  ...table,
  env_key: undefined,
  experimental_bearer_token: undefined,
  http_headers: undefined,
  env_http_headers: undefined,
  query_params: undefined,
});

function hasExpired(jwt: string): boolean {
  const claims = jsonOf(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString());
  return (z.object({ exp: z.number() }).safeParse(claims).data?.exp ?? Infinity) * 1000 < Date.now();
}
