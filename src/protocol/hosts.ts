import { GITHUB_ORIGIN, parseRepoAddress, type RepoAddress } from './address.ts';
import { TOKEN_VARIABLES } from './credentials.ts';
import { millis, SECOND } from './duration.ts';
import type { Config } from './settings.ts';
import { sameName } from './text.ts';
import type { ForgeKind } from './vocabulary.ts';

export interface Host {
  origin: string;
  forge: ForgeKind;
  /** The environment variable, or Worker secret, that holds the token. */
  tokenVariable: string;
  /** The config chose that variable for this host; it is not merely the default of its kind. */
  named: boolean;
  writeIntervalMs: number;
}

export const addressesOf = (repos: string[]): RepoAddress[] => repos.flatMap((repo) => parseRepoAddress(repo) ?? []);

/** Every forge host that the config's scopes use. */
export function hostsOf(config: Config): Host[] {
  const hosts = new Map<string, Host>();
  for (const scope of Object.values(config.scopes)) {
    for (const { origin } of addressesOf(scope.repos)) {
      const isPublicGitHub = origin === GITHUB_ORIGIN;
      const forge = isPublicGitHub || scope.forge === 'github' ? 'github' : 'forgejo';
      const names = [origin, new URL(origin).host];
      const own = Object.entries(config.hosts).find(([key]) => names.some((name) => sameName(name, key)))?.[1];
      const usualInterval = isPublicGitHub ? SECOND : 0;
      hosts.set(origin, {
        origin,
        forge,
        tokenVariable: own?.token_env ?? TOKEN_VARIABLES[forge],
        named: own?.token_env !== undefined,
        writeIntervalMs: own?.write_interval ? millis(own.write_interval) : usualInterval,
      });
    }
  }
  return [...hosts.values()];
}

/** A token goes only to its own host, so two hosts may not fall back on one variable. */
export function sharedTokenProblem(hosts: Host[]): string | null {
  for (const host of hosts.filter(({ named, origin }) => !named && origin !== GITHUB_ORIGIN)) {
    const other = hosts.find((each) => each !== host && each.tokenVariable === host.tokenVariable);
    if (other)
      return `${host.origin} and ${other.origin} would both be sent ${host.tokenVariable}. ${nameItsOwn(host)}`;
  }
  return null;
}

export const nameItsOwn = (host: Host): string =>
  `Name a variable for it in sluice.toml: hosts."${new URL(host.origin).host}".token_env = "MY_TOKEN"`;
