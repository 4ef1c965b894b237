// Preparing and checking a repository. Each call covers one, so none comes near the limit on outside requests.
import { and, eq } from 'drizzle-orm';
import { namesFor } from '../backlog/lanes.ts';
import { credentialFor } from '../drain/credentials.ts';
import type { Invocation } from '../drain/invocation.ts';
import { isFault } from '../drain/setbacks.ts';
import { ForgeError } from '../forge/error.ts';
import type { Forge, RepoApi, Repository } from '../forge/forge.ts';
import { type HostRow, hosts } from '../ledger/schema.ts';
import { formatRepoAddress, parseRepoAddress, type RepoAddress } from '../protocol/address.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Handlers } from './handler.ts';

const LABELS = [
  ['headless', '0e8a16', 'An agent may take this on its own'],
  ['interactive', '1d76db', 'For live work with a person'],
  ['consult', 'fbca04', 'Needs a decision by a person first'],
  ['P0', 'b60205', 'Most urgent'],
  ['P1', 'd93f0b', 'Urgent'],
  ['P2', 'e99695', 'Normal'],
  ['P3', 'f9d0c4', 'Can wait'],
  ['P4', 'ededed', 'Least urgent'],
] as const;

export const setupHandlers: Handlers<'listRepos' | 'checkRepo' | 'createLabels' | 'registerWebhook'> = {
  listRepos: (run, { repo, page }) =>
    onForge(run, repo, async (forge, { origin, owner }) => {
      const { repositories, next } = await forge.repositories(owner, page ?? null);
      const live = repositories.filter(({ archived }) => !archived);
      return { repos: live.map((each) => formatRepoAddress({ origin, ...each })), next };
    }),

  checkRepo: (run, { repo, branch: asked }) =>
    inRepo(run, repo, async (api, { owner, name, archived, defaultBranch }, host) => {
      const base = asked ?? defaultBranch;
      const lacks = await api.lacks();
      const reading = <Value>(what: string, call: Promise<Value>): Promise<Value | null> =>
        call.catch((error: unknown) => {
          // Forgejo answers 404 for a part of the repository that is switched off.
          if (!isFault(error, 'forbidden') && !isFault(error, 'not-found')) throw error;
          lacks.push(`access to ${what}`);
          return null;
        });
      const branch = await reading('branches', api.branch(base));
      await reading('issues', api.tickets({ since: null, page: null, etag: null }));
      if (branch) await reading('pull requests', api.findPull(base, base));
      const checks = branch && (await api.checks(branch.head).catch(unlessForbidden));
      return {
        login: host.login,
        isApp: 'appId' in credentialFor(run.env, host),
        cloneUrl: `${host.origin}/${owner}/${name}.git`,
        archived,
        lacks,
        base,
        branch,
        checks: checks?.map((check) => check.name) ?? null,
      };
    }),

  createLabels: (run, { repo, labels: remap }) =>
    inRepo(run, repo, async (api) => {
      const labels = LABELS.map(([meaning, color, description]) => {
        const [name = meaning] = namesFor(meaning, remap);
        return { name, color, description };
      });
      return { created: await api.createLabels(labels) };
    }),

  async registerWebhook(run, { repo, url }) {
    const secret = run.env.SLUICE_WEBHOOK_SECRET;
    if (!secret) throw new Refusal('unconfigured', 'This Worker has no SLUICE_WEBHOOK_SECRET. Start it with one.');
    return inRepo(run, repo, async (api, _repository, host) => {
      const target = `${url.replace(/\/+$/, '')}/webhooks/${host.forge}`;
      await api.registerWebhook(target, secret).catch((error: unknown) => {
        if (!isFault(error, 'forbidden') && !isFault(error, 'not-found')) throw error;
        throw new ForgeError('forbidden', `${host.login} may not manage its webhooks. That takes admin rights on it.`);
      });
      return { url: target };
    });
  },
};

function unlessForbidden(error: unknown): null {
  if (isFault(error, 'forbidden')) return null;
  throw error;
}

/** Only hosts of the applied config: applying it is what settles which token may go where. */
async function onForge<Result>(
  run: Invocation,
  repo: string,
  body: (forge: Forge, address: RepoAddress, host: HostRow) => Promise<Result>,
): Promise<Result> {
  const address = parseRepoAddress(repo);
  if (!address) throw new Refusal('invalid', `${JSON.stringify(repo)} is not a repository.`);
  const applied = and(eq(hosts.origin, address.origin), eq(hosts.active, true));
  const host = await run.ledger.db.select().from(hosts).where(applied).get();
  if (!host) throw new Refusal('not-found', `The Worker has no scope on ${address.origin}. Send one: sluice apply`);
  try {
    return await body(run.forge(host), address, host);
  } catch (error) {
    throw error instanceof ForgeError ? new Refusal('forge', `${formatRepoAddress(address)}: ${error.message}`) : error;
  }
}

function inRepo<Result>(
  run: Invocation,
  repo: string,
  body: (api: RepoApi, repository: Repository, host: HostRow) => Promise<Result>,
): Promise<Result> {
  return onForge(run, repo, async (forge, { owner, name }, host) => {
    const repository = await forge.repository(owner, name).catch((error: unknown) => {
      if (!isFault(error, 'not-found')) throw error;
      throw new ForgeError('not-found', `there is no such repository, or ${host.login} cannot see it.`);
    });
    return body(forge.repo(repository), repository, host);
  });
}
