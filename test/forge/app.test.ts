import { openHost } from './host.ts';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createEmulator } from 'emulate';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { HOUR } from '../../src/protocol/duration.ts';
import { freePort } from '../support/gitea-server.ts';
import { startGitHub, type TestGitHub } from '../support/github/index.ts';
import { FIRST_PAGE } from './support.ts';

let github: TestGitHub, app: ReturnType<TestGitHub['createApp']>;
let ahead = 0;
beforeAll(async () => {
  github = await startGitHub({ now: () => Date.now() + ahead });
  app = github.createApp();
});
afterAll(() => github.stop());

const forge = (credential = app) => openHost({ kind: 'github', origin: github.origin, credential, fetch });
const minted = () => github.requests.filter(({ path }) => path.endsWith('/access_tokens')).length;

test('posts as its bot, and trusts only the account that owns it', async () => {
  const repo = await github.createRepo({ owner: 'customer', files: {} });
  const number = await repo.openIssue({ title: 'Hello' });
  expect(await forge().identity()).toEqual({ login: app.login, owners: [github.owner] });
  expect(await forge().repo(repo).comment(number, 'Hi')).toMatchObject({ author: app.login });
  expect((await forge().repositories('customer', null)).repositories).toMatchObject([{ id: repo.id }]);
  await expect(forge().repositories('elsewhere', null)).rejects.toThrow('not installed on elsewhere');
});

test('keeps one token for an account, until it expires', async () => {
  const repo = await github.createRepo({ owner: 'cached', files: {} });
  const before = minted();
  await forge().repo(repo).issues(FIRST_PAGE);
  await forge().repo(repo).issues(FIRST_PAGE);
  expect(minted()).toBe(before + 1);
  ahead += HOUR;
  await forge().repo(repo).issues(FIRST_PAGE);
  expect(minted()).toBe(before + 2);
});

test("follows a transfer, without taking the new owner's token for the old one's", async () => {
  const [leaves, stays] = [
    await github.createRepo({ owner: 'old', files: {} }),
    await github.createRepo({ owner: 'old', files: {} }),
  ];
  await leaves.transfer('new');
  expect(await forge().repository('old', leaves.name)).toMatchObject({ id: leaves.id, owner: 'new' });
  expect(await forge().repository('old', stays.name)).toMatchObject({ id: stays.id });
});

test('a git token pushes to its own repository, and to no other, for an hour', async () => {
  const [own, other] = [await github.createRepo({ private: true }), await github.createRepo({ private: true })];
  const { token } = (await forge().repo(own).gitToken())!;
  const home = await mkdtemp(join(tmpdir(), 'sluice-app-'));
  onTestFinished(() => rm(home, { recursive: true }));
  const header = `http.extraHeader=Authorization: Basic ${btoa(`x-access-token:${token}`)}`;
  const env = { PATH: process.env.PATH, HOME: home, GIT_TERMINAL_PROMPT: '0' };
  const git = (...args: string[]) => execa('git', ['-c', header, ...args], { cwd: home, env, extendEnv: false });

  await git('clone', '--bare', own.cloneUrl, '.');
  await git('push', own.cloneUrl, 'main:pushed');
  expect(await own.branches()).toHaveProperty('pushed');
  await expect(git('push', other.cloneUrl, 'main:pushed')).rejects.toThrow('not found');
  ahead += HOUR;
  await expect(git('push', own.cloneUrl, 'main:late')).rejects.toThrow('terminal prompts disabled');
});

test('an unusable key or a wrong id is unauthorized', async () => {
  await expect(forge({ ...app, privateKey: 'not a key' }).identity()).rejects.toMatchObject({
    fault: 'unauthorized',
    message: expect.stringContaining('.pem'),
  });
  await expect(forge({ ...app, appId: '1' }).identity()).rejects.toMatchObject({ fault: 'unauthorized' });
});

test("works with another project's emulator of github.com", async () => {
  const permissions = { contents: 'write', issues: 'write', metadata: 'read' };
  const installations = [{ installation_id: 100, account: 'acme', repository_selection: 'all', permissions }];
  const port = await freePort();
  const emulator = await createEmulator({
    service: 'github',
    port,
    seed: {
      github: {
        users: [{ login: 'acme' }],
        repos: ['api', 'web'].map((name) => ({ owner: 'acme', name, private: true })),
        apps: [{ app_id: 7, slug: 'sluice', name: 'Sluice', private_key: app.privateKey, permissions, installations }],
      },
    },
  });
  onTestFinished(() => emulator.close());
  const local = `http://127.0.0.1:${port}`;
  const toEmulator = (input, init) => {
    const { origin, pathname, search } = new URL(input);
    expect(origin).toBe('https://api.github.com');
    return fetch(local + pathname + search, init);
  };
  const emulated = openHost({
    kind: 'github',
    origin: 'https://github.com',
    credential: { ...app, appId: '7' },
    fetch: toEmulator,
  });

  expect(await emulated.identity()).toMatchObject({ login: 'sluice[bot]' });
  const api = emulated.repo(await emulated.repository('acme', 'api'));
  expect(await api.createLabels([{ name: 'headless', color: '0e8a16', description: 'Unattended' }])).toEqual([
    'headless',
  ]);
  expect(await api.issues(FIRST_PAGE)).toMatchObject({ issues: [], pulls: [], next: null });

  const headers = { authorization: `Bearer ${(await api.gitToken())!.token}` };
  const reach = async (name: string) => (await fetch(`${local}/repos/acme/${name}`, { headers })).ok;
  expect([await reach('api'), await reach('web')]).toEqual([true, false]);
});
