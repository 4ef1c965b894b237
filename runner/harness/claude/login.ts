// Claude Code's login and model settings on this machine. Its own stored login is never read: that is Anthropic's.
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { type GatewayAddress, type Provider, secretsOf } from '../../gateway/provider.ts';
import { baseUrlAt, hostsOf, type Login, NO_LOGIN, readSettings, secretsIn, variables } from '../login.ts';

export const LOG_IN =
  'For a subscription, run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN. Or set ANTHROPIC_API_KEY.';

type Env = Record<string, string>;

/** Which cloud and which models. These are passed on as they are. */
const CHOICES =
  /^(ANTHROPIC_(\w*MODEL|VERTEX_PROJECT_ID)|CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY)|SKIP_\w+_AUTH|MAX_(RETRIES|OUTPUT_TOKENS))|AWS_REGION|CLOUD_ML_REGION|API_TIMEOUT_MS)$/;
const ACCESS =
  /^(ANTHROPIC_(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS|\w*BASE_URL|FOUNDRY_\w+)|CLAUDE_CODE_OAUTH_TOKEN|AWS_BEARER_TOKEN_BEDROCK)$/;
const SUBSCRIPTION_TOKEN = /^sk-ant-oat/;

const UNATTENDED = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  DISABLE_AUTOUPDATER: '1',
  DISABLE_TELEMETRY: '1',
  // A turn must not end while a sub-agent is still at work.
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
};

/** All that is taken from the user's settings: no hooks, plugins, MCP servers or permissions to do more. */
const Settings = z.object({
  env: z.record(z.string(), z.unknown()).default({}),
  model: z.string().optional(),
  effortLevel: z.string().optional(),
  disableAllHooks: z.boolean().optional(),
  permissions: z.object({ deny: z.array(z.string()).optional() }).optional(),
});

/** Where Claude Code finds one cloud's address and key. Of its keys, the first that is set counts. */
interface Cloud {
  urlVariable: string;
  defaultUrl: string;
  keyVariables: [string, ...string[]];
}

function cloudOf(env: Env): Cloud {
  const uses = (cloud: string): boolean => /^(1|true|yes|on)$/i.test(env[`CLAUDE_CODE_USE_${cloud}`] ?? '');
  if (uses('BEDROCK')) {
    const defaultUrl = `https://bedrock-runtime.${env.AWS_REGION ?? 'us-east-1'}.amazonaws.com`;
    const keyVariables: Cloud['keyVariables'] = ['AWS_BEARER_TOKEN_BEDROCK', 'ANTHROPIC_AUTH_TOKEN'];
    return { urlVariable: 'ANTHROPIC_BEDROCK_BASE_URL', defaultUrl, keyVariables };
  }
  if (uses('FOUNDRY')) {
    const defaultUrl = `https://${env.ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com/anthropic`;
    const keyVariables: Cloud['keyVariables'] = ['ANTHROPIC_FOUNDRY_API_KEY', 'ANTHROPIC_FOUNDRY_AUTH_TOKEN'];
    return { urlVariable: 'ANTHROPIC_FOUNDRY_BASE_URL', defaultUrl, keyVariables };
  }
  if (uses('VERTEX')) {
    const region = env.CLOUD_ML_REGION ?? 'us-east5';
    const defaultUrl = `https://${region === 'global' ? '' : `${region}-`}aiplatform.googleapis.com/v1`;
    return { urlVariable: 'ANTHROPIC_VERTEX_BASE_URL', defaultUrl, keyVariables: ['ANTHROPIC_AUTH_TOKEN'] };
  }
  const keyVariables: Cloud['keyVariables'] = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];
  return { urlVariable: 'ANTHROPIC_BASE_URL', defaultUrl: 'https://api.anthropic.com', keyVariables };
}

export function claudeLogin(gateway: GatewayAddress): Login {
  const folder = process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude');
  const { env: configured, ...settings } = readSettings(join(folder, 'settings.json'), JSON.parse, Settings);
  const read = (names: RegExp): Env => ({ ...variables(names), ...variables(names, configured) });
  const [choices, given] = [read(CHOICES), read(ACCESS)];
  const access = withSubscriptionApart(given);
  const { urlVariable, defaultUrl, keyVariables } = cloudOf({ ...choices, ...access });
  const url = access[urlVariable] ?? defaultUrl;
  const keyVariable = keyVariables.find((name) => name in access);
  const provider: Provider = { url, key: keyVariable && access[keyVariable], headers: headersIn(access, keyVariable) };
  const login = (env: Env, more: object = {}): Login => ({
    ...NO_LOGIN,
    env: { ...choices, ...env, ...UNATTENDED },
    files: { '.claude/settings.json': JSON.stringify({ ...settings, ...more }) },
    secrets: [...secretsIn(access), ...secretsOf(provider)],
    variables: Object.keys({ ...choices, ...given }),
  });

  const subscription = !keyVariable && urlVariable === 'ANTHROPIC_BASE_URL' && 'CLAUDE_CODE_OAUTH_TOKEN' in access;
  if (subscription || secretsOf(provider).length === 0) {
    const own = variables(/BASE_URL$|_RESOURCE$|_HEADERS$/, access);
    const token = subscription ? variables(/^CLAUDE_CODE_OAUTH_TOKEN$/, access) : {};
    return { ...login({ ...own, ...token }), hosts: hostsOf([url]), subscription };
  }
  const env = { [urlVariable]: baseUrlAt(gateway, 'claude'), [keyVariable ?? keyVariables[0]]: gateway.key };
  // WebFetch would first ask Anthropic about the host, which the sandbox cannot reach.
  return { ...login(env, { skipWebFetchPreflight: true }), providers: { claude: provider } };
}

/** A subscription's token must not pass through the gateway, whichever variable it was put in. */
function withSubscriptionApart(access: Env): Env {
  const nameOf = (name: string, value: string): string =>
    SUBSCRIPTION_TOKEN.test(value) ? 'CLAUDE_CODE_OAUTH_TOKEN' : name;
  return Object.fromEntries(Object.entries(access).map(([name, value]) => [nameOf(name, value), value]));
}

/** What Claude Code sends beside the key in `keyVariable`. */
function headersIn(access: Env, keyVariable: string | undefined): Env {
  const { ANTHROPIC_AUTH_TOKEN: token, ANTHROPIC_CUSTOM_HEADERS: lines = '' } = access;
  const custom = [...lines.matchAll(/^\s*([\w-]+)\s*:\s*(.*?)\s*$/gm)].map(([, name, value]) => [name, value]);
  const bearer: Env = token && keyVariable === 'ANTHROPIC_API_KEY' ? { authorization: `Bearer ${token}` } : {};
  return { ...bearer, ...(Object.fromEntries(custom) as Env) };
}
