// Forgejo and Gitea, which share one API.
import * as z from 'zod';
import { ownerOfToken, roleLacks } from '../../host/common.ts';
import { canWrite } from '../../host/forgejo/access.ts';
import { connectForgejo } from '../../host/forgejo/connect.ts';
import type { HostOptions } from '../../host/host.ts';
import { RepositoryReply } from '../../host/payloads.ts';
import { commonForge, orUnreadable } from '../common.ts';
import type { Forge } from '../forge.ts';
import { branch } from './branches.ts';
import { checks } from './checks.ts';
import { registerWebhook } from './hooks.ts';
import { pullsApi } from './pulls.ts';

export function openForgejo(options: HostOptions): Forge {
  const root = connectForgejo(options);

  return {
    identity: async () => (await ownerOfToken(root)) ?? { login: '', owners: [] },
    repository: (owner, name) => root.within({ owner, name }).follow(RepositoryReply, 'GET'),
    // This list serves organisations too.
    async repositories(owner, page) {
      const { items, next } = await root.page(z.array(RepositoryReply), 'GET /users/{owner}/repos', { owner }, page);
      return { repositories: items, next };
    },
    repo(repository) {
      const rest = root.within(repository);
      return {
        ...commonForge(rest),
        ...pullsApi(rest),
        canWrite: (login) => canWrite(rest, login),
        branch: (name) => branch(rest, name),
        lacks: () => roleLacks(rest),
        checks: (sha) => orUnreadable('statuses', checks(rest, sha)),
        checkLog: () => Promise.resolve(null),
        gitToken: () => Promise.resolve(null),
        registerWebhook: (url, secret) => registerWebhook(rest, url, secret),
      };
    },
  };
}
