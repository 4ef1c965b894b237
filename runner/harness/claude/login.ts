// Claude Code's login and model settings on this machine.
import { execaSync } from 'execa';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { jsonOf } from '../lines.ts';
import { hostsOf, type Login, readSettings, secretsIn, variables } from '../login.ts';

export const LOG_IN =
  'Set ANTHROPIC_API_KEY, or for a subscription run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN.';

const PROVIDER =
  /^(ANTHROPIC_(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS|\w*BASE_URL|\w*MODEL|FOUNDRY_\w+|VERTEX_\w+)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY)|SKIP_\w+_AUTH|MAX_(RETRIES|OUTPUT_TOKENS))|AWS_(BEARER_TOKEN_BEDROCK|REGION)|API_TIMEOUT_MS)$/;
const CREDENTIAL = /^(ANTHROPIC_API_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN|CLAUDE_CODE_USE_\w+)$/;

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

/** The refresh token is never read: using a copy of it would log the user out. */
const Credentials = z.object({
  claudeAiOauth: z.object({ accessToken: z.string(), expiresAt: z.number().nullish() }).optional(),
});

export function claudeLogin(): Login {
  const folder = process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude');
  const { env: configured, ...settings } = readSettings(join(folder, 'settings.json'), JSON.parse, Settings);
  const env = { ...variables(PROVIDER), ...variables(PROVIDER, configured) };
  const stored = Object.keys(variables(CREDENTIAL, env)).length === 0 ? storedLogin(folder) : undefined;
  if (stored) env.CLAUDE_CODE_OAUTH_TOKEN = stored.accessToken;
  const expired = (stored?.expiresAt ?? Infinity) < Date.now();
  const addresses = Object.values(variables(/BASE_URL$/, env));
  return {
    env: { ...env, ...UNATTENDED },
    files: { '.claude/settings.json': JSON.stringify(settings) },
    hosts: addresses.length > 0 ? hostsOf(addresses) : ['api.anthropic.com'],
    secrets: secretsIn(env),
    subscription: 'CLAUDE_CODE_OAUTH_TOKEN' in env && !env.ANTHROPIC_API_KEY && !env.ANTHROPIC_AUTH_TOKEN,
    problem: expired ? `Claude Code's login has expired. Open \`claude\` to renew it for some hours. ${LOG_IN}` : null,
  };
}

function storedLogin(folder: string): z.infer<typeof Credentials>['claudeAiOauth'] {
  const { claudeAiOauth } = readSettings(join(folder, '.credentials.json'), JSON.parse, Credentials);
  if (claudeAiOauth || process.platform !== 'darwin') return claudeAiOauth;
  const keychain = execaSync('security', ['find-generic-password', '-s', 'Claude Code-credentials', '-w'], {
    reject: false,
    timeout: 5000,
  });
  return Credentials.safeParse(jsonOf(keychain.stdout)).data?.claudeAiOauth;
}
