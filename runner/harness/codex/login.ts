// Codex's login and provider settings on this machine.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import * as z from 'zod';
import { jsonOf } from '../lines.ts';
import { hostsOf, type Login, readSettings, variables } from '../login.ts';

export const LOG_IN = 'Run `codex login`, or set CODEX_API_KEY.';

const Names = z.record(z.string(), z.string());

const Provider = z.looseObject({
  base_url: z.string().optional(),
  env_key: z.string().optional(),
  experimental_bearer_token: z.string().optional(),
  http_headers: Names.optional(),
  env_http_headers: Names.optional(),
  requires_openai_auth: z.boolean().optional(),
});
type Provider = z.infer<typeof Provider>;

/** All that is taken from the user's config: no hooks, plugins, MCP servers or trusted projects. */
const Config = z.object({
  model: z.string().optional(),
  model_provider: z.string().optional(),
  model_reasoning_effort: z.string().optional(),
  model_context_window: z.number().optional(),
  openai_base_url: z.string().optional(),
  chatgpt_base_url: z.string().optional(),
  model_providers: z.record(z.string(), Provider).default({}),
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
const FEATURES_OFF = ['hooks', 'plugins', 'apps', 'shell_snapshot', 'unbounded_connection_retries'];

export type Account =
  { type: 'apiKey'; apiKey: string } | { type: 'chatgptAuthTokens'; accessToken: string; chatgptAccountId: string };

const codexHome = (): string => process.env.CODEX_HOME || join(homedir(), '.codex');

/** The parameters of `account/login/start`. */
export function codexAccount(): Account | null {
  const { OPENAI_API_KEY: stored, tokens } = readSettings(join(codexHome(), 'auth.json'), JSON.parse, Auth);
  const apiKey = process.env.CODEX_API_KEY || (tokens ? null : stored || process.env.OPENAI_API_KEY);
  if (apiKey) return { type: 'apiKey', apiKey };
  if (!tokens) return null;
  return { type: 'chatgptAuthTokens', accessToken: tokens.access_token, chatgptAccountId: tokens.account_id };
}

export function codexLogin(): Login {
  const { model_providers: providers, ...config } = readSettings(join(codexHome(), 'config.toml'), parse, Config);
  const name = config.model_provider ?? 'openai';
  const { provider, env } = withSecretsApart(providers[name] ?? {});
  const account = codexAccount();
  const subscription = account?.type === 'chatgptAuthTokens' && (name === 'openai' || !!provider.requires_openai_auth);
  const openaiUrl = config.openai_base_url ?? (process.env.OPENAI_BASE_URL || undefined);
  const chatgptUrl = config.chatgpt_base_url ?? 'https://chatgpt.com';
  const modelUrl = provider.base_url ?? openaiUrl ?? (subscription ? chatgptUrl : 'https://api.openai.com');
  const seeded = {
    ...config,
    ...UNATTENDED,
    openai_base_url: openaiUrl,
    features: { ...config.features, ...Object.fromEntries(FEATURES_OFF.map((feature) => [feature, false])) },
    shell_environment_policy: { exclude: Object.keys(env) },
    model_providers: name in providers ? { [name]: provider } : {},
  };
  const lapse =
    subscription && hasExpired(account.accessToken) ? "Codex's login has expired. Open `codex` to renew it." : null;
  const missing = provider.env_key !== undefined && !env[provider.env_key];
  return {
    env,
    files: { '.codex/config.toml': stringify(seeded) },
    hosts: hostsOf([modelUrl, subscription ? chatgptUrl : undefined]),
    secrets: [
      ...secretsOf(provider, env),
      ...(account ? ['apiKey' in account ? account.apiKey : account.accessToken] : []),
    ],
    subscription,
    problem: missing ? `Codex's provider "${name}" is not logged in. Set ${provider.env_key}.` : lapse,
  };
}

/** Other headers carry plain words, such as a version, that a diff may hold as well. */
function secretsOf({ env_key: key, env_http_headers: headers = {} }: Provider, env: Record<string, string>): string[] {
  const names = [key ?? [], Object.values(variables(/key|token|auth|secret/i, headers))].flat();
  return names.flatMap((name) => env[name] ?? []);
}

function hasExpired(jwt: string): boolean {
  const claims = jsonOf(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString());
  return (z.object({ exp: z.number() }).safeParse(claims).data?.exp ?? Infinity) * 1000 < Date.now();
}

/** Moves what is written into a provider's table to variables, and collects those that it names. */
function withSecretsApart(given: Provider): { provider: Provider; env: Record<string, string> } {
  const { experimental_bearer_token: token, http_headers: headers = {}, ...provider } = given;
  const env: Record<string, string> = {};
  for (const name of [provider.env_key ?? [], Object.values(provider.env_http_headers ?? {})].flat()) {
    if (process.env[name]) env[name] = process.env[name];
  }
  if (token && !provider.env_key) [provider.env_key, env.CODEX_PROVIDER_TOKEN] = ['CODEX_PROVIDER_TOKEN', token];
  for (const [index, [header, value]] of Object.entries(headers).entries()) {
    env[`CODEX_PROVIDER_HEADER_${index}`] = value;
    provider.env_http_headers = { [header]: `CODEX_PROVIDER_HEADER_${index}`, ...provider.env_http_headers };
  }
  return { provider, env };
}
