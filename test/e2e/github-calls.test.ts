// What Sluice costs of GitHub's quota. docs/performance.md quotes these counts.
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../runner/system/client.ts';
import { startGitHub } from '../support/github/index.ts';
import { startFleet } from './fleet.ts';
import { scene } from './scene.ts';

test('an idle hour with 500 open issues and 10 running costs no counted call', async () => {
  let ahead = 0;
  const forge = await startGitHub({ now: () => Date.now() + ahead });
  onTestFinished(() => forge.stop());
  const repo = await forge.createRepo({ files: {} });
  repo.seedIssues(500, () => ({ labels: ['headless'] }));
  const { user } = await scene(forge);
  user.configure(`[scopes.core]\nrepos = ["${repo.url}"]\nforge = "github"\nevery = "1h"\nmax_parallel = 10\n`);
  const fleet = await startFleet(user);
  const client = connect({ url: fleet.url, token: (await fleet.client('createToken', { name: 'one' })).token });
  const runner = {
    id: randomUUID(),
    slots: 10,
    tags: [],
    harnesses: ['claude'],
    triages: false,
    owners: [],
    sandbox: 'none',
    notices: [],
  };
  const holding: number[] = [];
  while (holding.length < 10) {
    const { lease } = await client('claim', { runner, token: randomUUID(), holding, want: 'now' });
    if (lease && (await client('start', lease)).grant) holding.push(lease.job);
  }
  const polls = () => forge.requests.filter(({ path }) => path.endsWith('/issues')).length;
  const quickly = { interval: 5 };
  async function ticks(count: number) {
    for (let tick = 0; tick < count; tick++) {
      const before = polls();
      ahead += 30_000;
      await fleet.client('kick', { name: 'core' });
      await expect.poll(polls, quickly).toBeGreaterThan(before);
    }
  }
  // The start of ten jobs is news. The idle hour begins once that has been read.
  await expect.poll(() => forge.requests.filter(({ method }) => method === 'POST')).toHaveLength(10);
  await ticks(6);
  await expect.poll(async () => (await fleet.client('issues', { ready: true })).issues).toHaveLength(10);
  await expect
    .poll(async () => (await ticks(1), forge.requests.slice(-3).map(({ status }) => status)))
    .toEqual([304, 304, 304]);

  forge.requests.length = 0;
  await ticks(120);
  expect(forge.requests.map(({ status }) => status)).toEqual(Array(120).fill(304));
  expect((await fleet.scope()).lanes.headless).toBe(500);
});

test('a finished single issue costs six calls, of which three create content', async () => {
  const forge = await startGitHub();
  onTestFinished(() => forge.stop());
  const repo = await forge.createRepo();
  repo.seedIssues(1, () => ({ labels: ['headless'], author: forge.writer }));
  const { drain } = await scene(forge);
  expect((await drain([repo])).json.done).toHaveLength(1);

  const calls = forge.requests.map(
    ({ method, path }) => `${method} ${path.replace(`/repos/${repo.fullName}`, '').replace(/[0-9a-f]{40}/, 'SHA')}`,
  );
  const sync = ['GET /user', 'GET ', 'GET /issues'];
  const ciPolling = ['GET /pulls/2', 'GET /pulls/2/reviews', 'GET /commits/SHA/status', 'GET /commits/SHA/check-runs'];
  expect(calls.filter((call) => ![...sync, ...ciPolling].includes(call) && !call.includes('.git/'))).toEqual([
    'GET /issues/1',
    'GET /collaborators/writer/permission',
    'POST /issues/1/comments',
    'GET /issues/1/comments',
    'POST /pulls',
    'POST /issues/1/comments',
  ]);
});
