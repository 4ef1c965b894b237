// A stateful stand-in for GitHub Enterprise Server on a loopback port, with real git behind it.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HOUR } from '../../../src/protocol/duration.ts';
import { DEFAULT_FILES, PEOPLE, type NewRepo, type TestForge, type TestRepo } from '../forge.ts';
import { commitFiles } from './git.ts';
import { handleOn, type GitHubRepo } from './people.ts';
import { deliver, listener, type Controls } from './server.ts';
import { addRepo, type Caller, type Hub, type Permissions } from './state.ts';

export type { GitHubRepo } from './people.ts';

const APP_PERMISSIONS = {
  actions: 'read',
  checks: 'read',
  contents: 'write',
  issues: 'write',
  metadata: 'read',
  pull_requests: 'write',
  repository_hooks: 'write',
  statuses: 'write',
};

export interface TestGitHub extends TestForge, Controls {
  /** With `files: {}` no git runs until the repository is cloned. Any `owner` but the usual one is an organisation. */
  createRepo(
    options?: NewRepo & { owner?: string; drafts?: boolean; workflowsPermission?: boolean },
  ): Promise<GitHubRepo>;
  /** Registers a GitHub App and installs it everywhere. The key is PKCS#1, as GitHub issues it. */
  createApp(permissions?: Permissions): { appId: string; privateKey: string; login: string };
  /** A fine-grained token of the owner's, without these permissions. */
  tokenWithout(...permissions: string[]): string;
  /** The token that GitHub Actions gives to a job in this repository. */
  actionsToken(repo: TestRepo): string;
}

export interface GitHubOptions {
  /** Must not go backwards. */
  now?: () => number;
  /** False skips the checks against GitHub's description, for benchmarks. */
  validate?: boolean;
}

export async function startGitHub({ now = Date.now, validate = true }: GitHubOptions = {}): Promise<TestGitHub> {
  const server = createServer({ keepAliveTimeout: 0 }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stopping = new AbortController();
  const tokens = new Map<string, string>(
    Object.values(PEOPLE).map((login) => [login, `ghp_${randomUUID().replaceAll('-', '')}test`]),
  );
  const tokenOf = (login: string) => tokens.get(login)!;

  let lastId = 1000;
  const hub: Hub = {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    dir: await mkdtemp(join(tmpdir(), 'sluice-github-')),
    now: () => Math.floor(now() / 1000) * 1000,
    nextId: () => ++lastId,
    repos: new Map(),
    names: new Map(),
    organisations: new Set(),
    tokens: new Map([...tokens].map(([login, token]) => [token, { login }])),
    app: null,
    emit: (repo, event, payload) => deliver(hub, repo, event, payload, stopping.signal),
  };

  function issueToken(prefix: string, caller: Caller) {
    const token = `${prefix}_${randomUUID().replaceAll('-', '')}`;
    hub.tokens.set(token, caller);
    return token;
  }

  let made = 0;
  const github: TestGitHub = {
    kind: 'github',
    origin: hub.origin,
    ...PEOPLE,
    token: tokenOf(PEOPLE.owner),
    env: { GITHUB_TOKEN: tokenOf(PEOPLE.owner) },
    tokenOf,
    requests: [],
    violations: [],
    fault: null,

    async createRepo({ owner = PEOPLE.owner, name = `repo-${++made}`, files = DEFAULT_FILES, ...rest } = {}) {
      if (owner !== PEOPLE.owner) hub.organisations.add(owner);
      const given = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== undefined));
      const repo = addRepo(hub, { owner, name, ...given });
      if (Object.keys(files).length > 0) commitFiles(hub, repo, repo.defaultBranch, files, PEOPLE.owner, 'Start');
      return handleOn(hub, repo);
    },
    createApp(permissions = APP_PERMISSIONS) {
      const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
      hub.app = { id: String(hub.nextId()), slug: 'sluice', publicKey, permissions, accounts: [] };
      const pem = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
      return { appId: hub.app.id, privateKey: pem, login: 'sluice[bot]' };
    },
    tokenWithout: (...lacks) => issueToken('github_pat', { login: PEOPLE.owner, lacks }),
    actionsToken({ id, owner }) {
      const grant = { account: owner, repoIds: [id], permissions: APP_PERMISSIONS, expiresAt: hub.now() + HOUR };
      return issueToken('ghs', { login: 'github-actions[bot]', grant });
    },
    async stop() {
      stopping.abort();
      server.close().closeAllConnections();
      await rm(hub.dir, { recursive: true, force: true, maxRetries: 5 });
      if (github.violations.length > 0) throw new Error(`The GitHub stand-in saw:\n${github.violations.join('\n')}`);
    },
  };
  const answer = listener(hub, github, validate);
  server.on('request', (request, response) => void answer(request, response));
  return github;
}
