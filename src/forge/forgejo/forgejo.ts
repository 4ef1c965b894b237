// Forgejo and Gitea, which share one API.
import * as z from 'zod';
import { commonApi, roleLacks } from '../common.ts';
import { ForgeError } from '../error.ts';
import type { Forge, ForgeOptions } from '../forge.ts';
import { Login, RepositoryReply } from '../payloads.ts';
import { Rest } from '../rest.ts';
import { canWrite } from './access.ts';
import { branch } from './branches.ts';
import { checks } from './checks.ts';
import { registerWebhook } from './hooks.ts';
import { issuesApi } from './issues.ts';
import { labelsApi } from './labels.ts';
import { PAGE_SIZE } from './pages.ts';
import { pullsApi } from './pulls.ts';
import { tickets } from './tickets.ts';

export function openForgejo({ origin, credential, fetch }: ForgeOptions): Forge {
  const root = new Rest({
    fetch,
    baseUrl: `${origin}/api/v1`,
    headers: { accept: 'application/json' },
    pageSize: { limit: PAGE_SIZE },
    token: () =>
      'token' in credential
        ? Promise.resolve(credential.token)
        : Promise.reject(new ForgeError('unauthorized', `${origin} needs a token; a GitHub App works only on GitHub`)),
  });

  return {
    async identity() {
      const login = await root.read(Login, 'GET /user');
      return { login, owners: [login] };
    },
    repository: (owner, name) => root.within({ owner, name }).follow(RepositoryReply, 'GET'),
    // This list serves organisations too.
    async repositories(owner, page) {
      const { items, next } = await root.page(z.array(RepositoryReply), 'GET /users/{owner}/repos', { owner }, page);
      return { repositories: items, next };
    },
    repo(repository) {
      const rest = root.within(repository);
      return {
        ...commonApi(rest),
        ...issuesApi(rest),
        ...labelsApi(rest),
        ...pullsApi(rest),
        tickets: (query) => tickets(rest, query),
        canWrite: (login) => canWrite(rest, login),
        branch: (name) => branch(rest, name),
        lacks: () => roleLacks(rest),
        checks: (sha) => checks(rest, sha),
        checkLog: () => Promise.resolve(null),
        gitToken: () => Promise.resolve(null),
        registerWebhook: (url, secret) => registerWebhook(rest, url, secret),
      };
    },
  };
}
