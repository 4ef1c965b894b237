import { canWrite } from '../../host/github/access.ts';
import { connectGitHub } from '../../host/github/connect.ts';
import type { HostOptions } from '../../host/host.ts';
import { RepositoryReply } from '../../host/payloads.ts';
import { commonForge } from '../common.ts';
import type { Forge } from '../forge.ts';
import { branch } from './branches.ts';
import { checksApi } from './checks.ts';
import { registerWebhook } from './hooks.ts';
import { merge } from './merge.ts';
import { pullsApi } from './pulls.ts';

export function openGitHub(options: HostOptions): Forge {
  const { identity, repositories, restFor, gitToken, lacks } = connectGitHub(options);
  return {
    identity,
    repositories,
    repository: (owner, name) => restFor({ owner, name }).within({ owner, name }).follow(RepositoryReply, 'GET'),
    repo(repository) {
      const rest = restFor(repository).within(repository);
      return {
        ...commonForge(rest),
        ...pullsApi(rest, repository.owner),
        ...checksApi(rest),
        merge: (request) => merge(rest, repository, request),
        canWrite: (login) => canWrite(rest, login),
        branch: (name) => branch(rest, name),
        lacks: () => lacks(repository),
        gitToken: () => gitToken(repository),
        registerWebhook: (url, secret) => registerWebhook(rest, url, secret),
      };
    },
  };
}
