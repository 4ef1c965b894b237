// How the set-up commands reach the forge: through a Worker, which alone calls its API.
import { parseRepoAddress } from '../../../src/protocol/address.ts';
import type { Config, ScopeSettings } from '../../../src/protocol/settings.ts';
import { withEmbedded, withLedgerCopy } from '../embedded/with-embedded.ts';
import { remoteWorker } from '../worker.ts';
import { type Client, connect } from '../../system/client.ts';
import { tokensFor, workerSecretsIn } from '../config/credentials.ts';

/**
 * Uses the Worker at SLUICE_URL as it is. Without one, `config` is applied to a passive copy of the ledger: nothing
 * starts, the user's own ledger is untouched, and what it knows of each token's host still holds.
 */
export async function withForge<Result>(
  config: Config,
  stateDir: string,
  body: (client: Client) => Promise<Result>,
): Promise<Result> {
  const deployed = remoteWorker(process.env);
  if (deployed) return body(connect(deployed));
  const secrets = { ...(await tokensFor(config, process.env)), ...workerSecretsIn(process.env) };
  return withLedgerCopy(stateDir, (copy) =>
    withEmbedded({ stateDir: copy, secrets, passive: true }, async (client) => {
      await client('applyConfig', { config });
      return body(client);
    }),
  );
}

export interface ScopedRepo {
  repo: string;
  scope: ScopeSettings;
}

/** Each repository of the config once, with `owner/*` spelt out. One that is named outright belongs to that scope. */
export async function reposOf(client: Client, config: Config): Promise<ScopedRepo[]> {
  const found = new Map<string, ScopedRepo>();
  for (const scope of Object.values(config.scopes)) {
    for (const entry of scope.repos) {
      const isWildcard = parseRepoAddress(entry)?.name === '*';
      for (const repo of isWildcard ? await expand(client, entry) : [entry])
        if (!isWildcard || !found.has(repo.toLowerCase())) found.set(repo.toLowerCase(), { repo, scope });
    }
  }
  return [...found.values()];
}

async function expand(client: Client, repo: string, page?: string): Promise<string[]> {
  const { repos, next } = await client('listRepos', { repo, page });
  return next === null ? repos : [...repos, ...(await expand(client, repo, next))];
}
