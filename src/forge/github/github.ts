import { GITHUB_ORIGIN } from '../../protocol/address.ts';
import { commonApi } from '../common.ts';
import type { Forge, ForgeOptions } from '../forge.ts';
import { RepositoryReply } from '../payloads.ts';
import { Rest, type Connection } from '../rest.ts';
import { personalAccount } from './account.ts';
import { appAccount } from './app.ts';
import { branch } from './branches.ts';
import { checksApi } from './checks.ts';
import { history } from './history.ts';
import { registerWebhook } from './hooks.ts';
import { issuesApi } from './issues.ts';
import { pullsApi } from './pulls.ts';
import { tickets } from './tickets.ts';

/** The one version that github.com and every supported Enterprise Server have in common. */
const API_VERSION = '2022-11-28';

function apiRoot(origin: string): string {
  const { host } = new URL(origin);
  // Enterprise Cloud with data residency is laid out like github.com.
  return origin === GITHUB_ORIGIN || host.endsWith('.ghe.com') ? `https://api.${host}` : `${origin}/api/v3`;
}

export function openGitHub({ origin, credential, fetch }: ForgeOptions): Forge {
  const connect = (token: Connection['token']): Rest =>
    new Rest({
      fetch,
      token,
      baseUrl: apiRoot(origin),
      headers: { accept: 'application/vnd.github+json', 'x-github-api-version': API_VERSION },
      pageSize: { per_page: 100 },
    });
  const { identity, repositories, restFor, gitToken, lacks } =
    'token' in credential
      ? personalAccount(connect(() => Promise.resolve(credential.token)))
      : appAccount(credential, connect);

  return {
    identity,
    repositories,
    repository: (owner, name) => restFor({ owner, name }).within({ owner, name }).follow(RepositoryReply, 'GET'),
    repo(repository) {
      const rest = restFor(repository).within(repository);
      return {
        ...commonApi(rest),
        ...issuesApi(rest),
        ...pullsApi(rest, repository.owner),
        ...checksApi(rest),
        tickets: (query) => tickets(rest, query),
        history: (number) => history(rest, repository, number),
        branch: (name) => branch(rest, name),
        lacks: () => lacks(repository),
        gitToken: () => gitToken(repository),
        registerWebhook: (url, secret) => registerWebhook(rest, url, secret),
      };
    },
  };
}
