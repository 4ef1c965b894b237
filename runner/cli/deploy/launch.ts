// From an upload to a Worker that works: its secrets, its first answer and its config.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import pRetry from 'p-retry';
import { MINUTE, SECOND } from '../../../src/protocol/duration.ts';
import { hostsOf } from '../../../src/protocol/hosts.ts';
import { Refusal } from '../../../src/protocol/refusal.ts';
import type { Config } from '../../../src/protocol/settings.ts';
import { type Client, Unreachable } from '../../system/client.ts';
import { Failure } from '../../system/failure.ts';
import { writePrivately } from '../../system/files.ts';
import { type Secrets, tokensIn, workerSecretsIn } from '../config/credentials.ts';
import { newAdminToken } from '../embedded/token.ts';

/** A new workers.dev address, and a new secret, take a while to reach every data centre. */
const PATIENCE_MS = 2 * MINUTE;

export const adminTokenFile = (stateDir: string, name: string): string =>
  join(stateDir, 'deployments', encodeURIComponent(name), 'admin-token');

/** The token of an earlier deploy, else a new one. It is on disk before the Worker gets it, so it cannot be lost. */
export function ownAdminToken(file: string): string {
  if (!existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writePrivately(file, `${newAdminToken()}\n`);
  }
  return readFileSync(file, 'utf8').trim();
}

/** Only the tokens that the config uses leave this machine, and only from variables: gh's login stays here. */
export function secretsFor(config: Config, env: NodeJS.ProcessEnv): { secrets: Secrets; keep: string[] } {
  const used = hostsOf(config).map(({ tokenVariable }) => tokenVariable);
  const tokens = Object.entries(tokensIn(env, config.hosts)).filter(([name]) => used.includes(name));
  const given = workerSecretsIn(env);
  return {
    secrets: { SLUICE_WEBHOOK_SECRET: newAdminToken(), ...Object.fromEntries(tokens), ...given },
    // The webhooks that are registered know the old one.
    keep: given.SLUICE_WEBHOOK_SECRET ? [] : ['SLUICE_WEBHOOK_SECRET'],
  };
}

export async function awaitWorker(client: Client, patienceMs = PATIENCE_MS): Promise<void> {
  await pRetry(() => client('tokens', {}), {
    retries: Infinity,
    minTimeout: SECOND,
    factor: 1,
    maxRetryTime: patienceMs,
    shouldRetry({ error }) {
      const code = error instanceof Refusal ? error.code : null;
      if (code === 'unauthorized') {
        throw new Failure(
          'The Worker is deployed, and has another admin token from an earlier deploy. Set SLUICE_ADMIN_TOKEN to it and deploy again.',
        );
      }
      return error instanceof Unreachable || code === 'unconfigured' || code === 'protocol';
    },
  });
}

/** Applying a config calls each forge, so this is also the test of whether Cloudflare can reach it. */
export async function applyRemotely(client: Client, config: Config): Promise<string[]> {
  try {
    return (await client('applyConfig', { config })).scopes;
  } catch (error) {
    if (!(error instanceof Refusal && error.code === 'forge')) throw error;
    const isCredential = hostsOf(config).some(({ tokenVariable }) => error.message.includes(tokenVariable));
    const advice = isCredential
      ? 'Then deploy again.'
      : 'If the forge is on a private network, Cloudflare cannot reach it. Run the Worker there instead: sluice serve';
    throw new Failure(`The Worker is deployed, but cannot use the forge. ${error.message}\n${advice}`);
  }
}
