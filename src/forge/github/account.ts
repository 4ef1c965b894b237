import * as z from 'zod';
import { sameName } from '../../protocol/text.ts';
import { roleLacks } from '../common.ts';
import type { Forge, RepoApi, Repository } from '../forge.ts';
import { Login, RepositoryReply } from '../payloads.ts';
import type { Rest } from '../rest.ts';
import { unless } from '../transport.ts';

/** All that differs between a personal token and a GitHub App. */
export interface Account {
  identity: Forge['identity'];
  repositories: Forge['repositories'];
  restFor: (repository: Pick<Repository, 'owner' | 'name'>) => Rest;
  gitToken: (repository: Pick<Repository, 'id' | 'owner' | 'name'>) => ReturnType<RepoApi['gitToken']>;
  lacks: (repository: Pick<Repository, 'owner' | 'name'>) => Promise<string[]>;
}

export function personalAccount(rest: Rest): Account {
  const Repositories = z.array(RepositoryReply);
  return {
    restFor: () => rest,
    gitToken: () => Promise.resolve(null),
    lacks: (repository) => roleLacks(rest.within(repository)),
    async identity() {
      const login = await rest.read(Login, 'GET /user');
      return { login, owners: [login] };
    },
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
