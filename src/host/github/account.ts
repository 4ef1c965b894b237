import * as z from 'zod';
import { sameName } from '../../protocol/text.ts';
import { ownerOfToken, roleLacks } from '../common.ts';
import { isPermanent } from '../error.ts';
import type { Account, RepoName, Repository } from '../host.ts';
import { Login, RepositoryReply } from '../payloads.ts';
import type { Rest } from '../rest.ts';
import { unless } from '../transport.ts';
import { graphql } from './graphql.ts';

/** All that differs between a personal token and a GitHub App. */
export interface GitHubAccount extends Account {
  restFor: (repository: RepoName) => Rest;
  gitToken: (repository: RepoName & { id: number }) => Promise<{ token: string; expiresAt: number } | null>;
  lacks: (repository: RepoName) => Promise<string[]>;
}

/** An installation's token, such as that of a job in Actions, is told its login by GraphQL alone. */
async function viewerOf(rest: Rest): Promise<string> {
  try {
    return (await graphql(rest, z.object({ viewer: Login }), 'query { viewer { login } }', {})).viewer;
  } catch (error) {
    if (isPermanent(error)) return '';
    throw error;
  }
}

export function personalAccount(rest: Rest): GitHubAccount {
  const Repositories = z.array(RepositoryReply);
  return {
    restFor: () => rest,
    gitToken: () => Promise.resolve(null),
    lacks: (repository) => roleLacks(rest.within(repository)),
    identity: async () => (await ownerOfToken(rest)) ?? { login: await viewerOf(rest), owners: [] },
    // A person's private repositories are listed only among the caller's own. The page token says which list it is in.
    async repositories(owner, page) {
      const [list, query = null] = page?.split('?') ?? [];
      const ofOrganisation = (): Promise<{ items: Repository[]; next: string | null }> =>
        rest.page(Repositories, 'GET /orgs/{owner}/repos', { owner, sort: 'full_name' }, query);
      const found = list === 'user' ? null : await unless(page === null ? [404] : [], ofOrganisation());
      const { items, next } =
        found ?? (await rest.page(Repositories, 'GET /user/repos', { affiliation: 'owner,collaborator' }, query));
      return {
        repositories: items.filter((repository) => sameName(repository.owner, owner)),
        next: next && `${found ? 'organisation' : 'user'}?${next}`,
      };
    },
  };
}
