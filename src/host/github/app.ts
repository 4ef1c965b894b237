// A GitHub App: its key signs a JWT, which buys a token for each account that installed it.
import { createAppAuth } from '@octokit/auth-app';
import * as z from 'zod';
import { MINUTE } from '../../protocol/duration.ts';
import { HostError } from '../error.ts';
import { Login, RepositoryReply, Time } from '../payloads.ts';
import type { Connection, Rest } from '../rest.ts';
import { unless } from '../transport.ts';
import type { GitHubAccount } from './account.ts';
import { toPkcs8 } from './pkcs8.ts';

const RENEW_AHEAD_MS = 5 * MINUTE;
const MUST_WRITE = ['contents', 'issues', 'pull_requests', 'statuses'];

const App = z.object({ slug: z.string(), owner: z.object({ login: z.string().optional() }).nullable() });
const Installation = z.object({ id: z.number(), account: Login, permissions: z.record(z.string(), z.string()) });
const Minted = z
  .object({ token: z.string(), expires_at: Time })
  .transform(({ token, expires_at }) => ({ token, expiresAt: expires_at }));
const Installed = z.object({ repositories: z.array(RepositoryReply) }).transform((page) => page.repositories);

type Installation = z.infer<typeof Installation>;
type Minted = z.infer<typeof Minted>;
type Target = { owner: string; name?: string };

// Octokit's own cache shares pending promises between requests, which a Worker may not do, and between hosts.
const grants = new Map<string, Minted & { installation: Installation }>();

async function signJwt(appId: string, privateKey: string): Promise<string> {
  try {
    return (await createAppAuth({ appId, privateKey: toPkcs8(privateKey) })({ type: 'app' })).token;
  } catch {
    throw new HostError('unauthorized', "The GitHub App's id or key is unusable. Give the whole .pem file as the key.");
  }
}

export function appAccount(
  { appId, privateKey }: { appId: string; privateKey: string },
  connect: (token: Connection['token']) => Rest,
): GitHubAccount {
  const asApp = connect(() => signJwt(appId, privateKey));
  const keyFor = (owner: string): string =>
    [asApp.connection.baseUrl, appId, privateKey, owner.toLowerCase()].join(' ');
  const mint = ({ id }: Installation, narrowing = {}): Promise<Minted> =>
    asApp.read(Minted, 'POST /app/installations/{id}/access_tokens', { id, ...narrowing });

  async function installationOn({ owner, name }: Target): Promise<Installation> {
    const installation = name
      ? await unless([404], asApp.within({ owner, name }).follow(Installation, 'GET /installation'))
      : ((await unless([404], asApp.read(Installation, 'GET /orgs/{owner}/installation', { owner }))) ??
        (await unless([404], asApp.read(Installation, 'GET /users/{owner}/installation', { owner }))));
    if (installation) return installation;
    throw new HostError('not-found', `The GitHub App is not installed on ${name ? `${owner}/${name}` : owner}`);
  }

  const restFor = (target: Target): Rest =>
    connect(async (refused) => {
      const known = grants.get(keyFor(target.owner));
      if (known && known.token !== refused && known.expiresAt > Date.now() + RENEW_AHEAD_MS) return known.token;
      grants.delete(keyFor(target.owner));
      const installation = await installationOn(target);
      const minted = await mint(installation);
      // After a transfer, the account is not the owner that was asked for.
      grants.set(keyFor(installation.account), { ...minted, installation });
      return minted.token;
    });

  return {
    restFor,
    // Anyone can install a public App, so an installation is no reason for trust.
    async identity() {
      const { slug, owner } = await asApp.read(App, 'GET /app');
      return { login: `${slug}[bot]`, owners: owner?.login ? [owner.login] : [] };
    },
    async repositories(owner, page) {
      const { items, next } = await restFor({ owner }).page(Installed, 'GET /installation/repositories', {}, page);
      return { repositories: items, next };
    },
    async lacks(repository) {
      const { permissions } = await installationOn(repository);
      return MUST_WRITE.filter((name) => permissions[name] !== 'write').map((name) => `the permission ${name}: write`);
    },
    async gitToken(repository) {
      const installation = grants.get(keyFor(repository.owner))?.installation ?? (await installationOn(repository));
      // Pushing an approved change to a CI workflow takes a permission of its own, which the App may not have.
      const permissions = { contents: 'write', ...(installation.permissions.workflows && { workflows: 'write' }) };
      return mint(installation, { repository_ids: [repository.id], permissions });
    },
  };
}
