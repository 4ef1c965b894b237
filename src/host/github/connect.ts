import { GITHUB_ORIGIN } from '../../protocol/address.ts';
import type { HostOptions } from '../host.ts';
import { type Connection, Rest } from '../rest.ts';
import { type GitHubAccount, personalAccount } from './account.ts';
import { appAccount } from './app.ts';

/** The one version that github.com and every supported Enterprise Server have in common. */
const API_VERSION = '2022-11-28';

function apiRoot(origin: string): string {
  const { host } = new URL(origin);
  // Enterprise Cloud with data residency is laid out like github.com.
  return origin === GITHUB_ORIGIN || host.endsWith('.ghe.com') ? `https://api.${host}` : `${origin}/api/v3`;
}

export function connectGitHub({ origin, credential, fetch }: HostOptions): GitHubAccount {
  const connect = (token: Connection['token']): Rest =>
    new Rest({
      fetch,
      token,
      baseUrl: apiRoot(origin),
      headers: { accept: 'application/vnd.github+json', 'x-github-api-version': API_VERSION },
      pageSize: { per_page: 100 },
    });
  return 'token' in credential
    ? personalAccount(connect(() => Promise.resolve(credential.token)))
    : appAccount(credential, connect);
}
