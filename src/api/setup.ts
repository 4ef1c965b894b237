// Preparing and checking a repository. Each call covers one, so none comes near the limit on outside requests.

import { namesFor } from '../backlog/lanes.ts';
import type { Forge, ForgeRepo } from '../forge/forge.ts';
import { hasFault, HostError } from '../host/error.ts';
import { accountName, type RepoName, type Repository } from '../host/host.ts';
import { readHosts } from '../ledger/config.ts';
import type { HostRow } from '../ledger/schema.ts';
import { formatRepoAddress, parseRepoAddress, type RepoAddress } from '../protocol/address.ts';
import { keyPrefixOf } from '../protocol/keys.ts';
import { Refusal } from '../protocol/refusal.ts';
import { credentialFor } from '../runtime/credentials.ts';
import type { Invocation } from '../runtime/invocation.ts';
import type { Tracker } from '../tracker/tracker.ts';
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
          if (!hasFault(error, 'forbidden') && !hasFault(error, 'not-found')) throw error;
          lacks.push(`access to ${what}`);
          return null;
        });
      const branch = await reading('branches', api.branch(base));
      await reading('issues', trackerOf(run, host, { owner, name }).issues({ since: null, page: null, etag: null }));
      if (branch) await reading('pull requests', api.findPull(base, base));
      const checks = branch && (await api.checks(branch.head));
      const readable = checks?.every(({ state }) => state !== 'unreadable');
      return {
        login: host.login,
        isApp: 'appId' in credentialFor(run.env, host),
        cloneUrl: `${host.origin}/${owner}/${name}.git`,
        archived,
        lacks,
        base,
        branch,
        checks: checks && readable ? checks.map((check) => check.name) : null,
      };
    }),

  createLabels: (run, { repo, labels: remap }) =>
    inRepo(run, repo, async (_, repository, host) => {
      const labels = LABELS.map(([meaning, color, description]) => {
        const [name = meaning] = namesFor(meaning, remap);
        return { name, color, description };
      });
      return { created: await trackerOf(run, host, repository).createLabels(labels) };
    }),

  async registerWebhook(run, { repo, url }) {
    const secret = run.env.SLUICE_WEBHOOK_SECRET;
    if (!secret) throw new Refusal('unconfigured', 'This Worker has no SLUICE_WEBHOOK_SECRET. Start it with one.');
    return inRepo(run, repo, async (api, _repository, host) => {
      const target = `${url.replace(/\/+$/, '')}/webhooks/${host.forge}`;
      await api.registerWebhook(target, secret).catch((error: unknown) => {
        if (!hasFault(error, 'forbidden') && !hasFault(error, 'not-found')) throw error;
        throw new HostError(
          'forbidden',
          `${accountName(host)} may not manage its webhooks. That takes admin rights on it.`,
        );
      });
      return { url: target };
    });
  },
};

const trackerOf = (run: Invocation, host: HostRow, repo: RepoName): Tracker =>
  run.tracker({ host, project: { keyPrefix: keyPrefixOf(repo) } });

/** Only hosts of the applied config: applying it is what settles which token may go where. */
async function onForge<Result>(
  run: Invocation,
  repo: string,
  body: (forge: Forge, address: RepoAddress, host: HostRow) => Promise<Result>,
): Promise<Result> {
  const address = parseRepoAddress(repo);
  if (!address) throw new Refusal('invalid', `${JSON.stringify(repo)} is not a repository.`);
  const host = (await readHosts(run.ledger)).find(({ origin, active }) => active && origin === address.origin);
  if (!host) throw new Refusal('not-found', `The Worker has no scope on ${address.origin}. Send one: sluice apply`);
  try {
    return await body(run.forge(host), address, host);
  } catch (error) {
    throw error instanceof HostError ? new Refusal('forge', `${formatRepoAddress(address)}: ${error.message}`) : error;
  }
}

function inRepo<Result>(
  run: Invocation,
  repo: string,
  body: (api: ForgeRepo, repository: Repository, host: HostRow) => Promise<Result>,
): Promise<Result> {
  return onForge(run, repo, async (forge, { owner, name }, host) => {
    const repository = await forge.repository(owner, name).catch((error: unknown) => {
      if (!hasFault(error, 'not-found')) throw error;
      throw new HostError('not-found', `there is no such repository, or ${accountName(host)} cannot see it.`);
    });
    return body(forge.repo(repository), repository, host);
  });
}
