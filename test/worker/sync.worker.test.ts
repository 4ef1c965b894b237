import { expect, test } from 'vitest';
import { HostError } from '../../src/host/error.ts';
import { DAY, MINUTE } from '../../src/protocol/duration.ts';
import { ORIGIN } from '../simulation/forge.ts';
import { newRig } from '../simulation/rig.ts';

const COLD = { labels: [] };

test('a tick with more work than 50 queries allow is split over invocations, and every page is read', async () => {
  const { rig, repo } = await newRig(0, null);
  for (let n = 0; n < 3000; n++) repo.open(COLD);
  for (let n = 0; n < 59; n++) rig.addRepo().open(COLD);
  await rig.configure({ repos: [`${ORIGIN}/acme/*`] });
  expect(await rig.scope()).toMatchObject({ repos: 60, syncing: false, lanes: { untriaged: 3059 } });

  const pages = [];
  for (let offset = 0, more = true; more; offset += 1000)
    ({ more } = pages[pages.push(await rig.admin('issues', { offset, limit: 1000 })) - 1]);
  expect(new Set(pages.flatMap(({ issues }) => issues.map(({ id }) => id))).size).toBe(3059);
});

test('a sync that fails halfway marks nothing closed, and goes on from where it was', async () => {
  const { rig, repo } = await newRig(0, null);
  for (let n = 0; n < 250; n++) repo.open(COLD);
  rig.now += 10 * MINUTE;
  await rig.configure();
  rig.now += DAY;
  let pages = 0;
  rig.hostFault = (call) => (call === 'issues' && ++pages > 2 ? new HostError('outage', 'Bad gateway') : undefined);
  await rig.pass(3);
  expect(await rig.scope()).toMatchObject({
    syncing: true,
    lanes: { untriaged: 250 },
    problems: [{ kind: 'outage', message: 'acme/repo-1: Bad gateway' }],
  });
  rig.hostFault = () => undefined;
  repo.entries.delete(240);
  await rig.pass(1);
  expect(await rig.scope()).toMatchObject({ syncing: false, lanes: { untriaged: 249 }, problems: [] });
});

test('a renamed repository keeps its history, and an archived or deleted one is let go', async () => {
  const { rig, repo, runner } = await newRig(1, null);
  const [archived] = [rig.addRepo(), rig.addRepo()];
  await rig.configure({ repos: [`${ORIGIN}/acme/*`] });
  await rig.work();
  repo.name = 'renamed';
  repo.open();
  archived.archived = true;
  rig.repos.pop();
  await rig.pass(7);
  expect(await rig.scope()).toMatchObject({ repos: 1, problems: [], states: { done: 2 } });
  expect(runner.started.map(({ spec }) => spec.repo.cloneUrl)).toEqual([
    `${ORIGIN}/acme/repo-1.git`,
    `${ORIGIN}/acme/renamed.git`,
  ]);
});

test.for(['issues', 'issue', 'comment'])('a repository whose %s calls fail stalls no other', async (failing) => {
  const { rig, repo: broken } = await newRig(6, null);
  const sound = rig.addRepo();
  for (let n = 0; n < 6; n++) sound.open({ labels: ['headless', 'P4'] });
  for (let n = 1; n <= 6; n++) broken.label(n, ['P0']);
  rig.hostFault = (call, repo) =>
    repo === broken && call === failing ? new HostError('outage', 'Bad gateway') : undefined;
  await rig.configure();
  await rig.work();
  expect([broken.pulls.size, sound.pulls.size]).toEqual([0, 6]);
  rig.hostFault = () => undefined;
  await rig.pass(2);
  expect(broken.pulls.size).toBe(6);
});

test('nothing is asked of a forge until its rate limit ends', async () => {
  const { rig, repo, ran } = await newRig(0);
  const retryAt = rig.now + 20 * MINUTE;
  rig.hostFault = () => (rig.now < retryAt ? new HostError('rate-limited', 'Slow down', retryAt) : undefined);
  repo.open();
  rig.forgeCalls.length = 0;
  await rig.pass(19);
  expect(rig.forgeCalls).toHaveLength(1);
  await rig.pass(2);
  expect(ran()).toEqual(['1:work']);
});

test("paced writes stay under GitHub's 80 a minute and 500 an hour", async () => {
  const { rig, repo } = await newRig(220, null);
  const writes: number[] = [];
  rig.hostFault = (call) => /^(comment|openPull)$/.test(call) && writes.push(rig.now);
  await rig.configure(
    { max_parallel: 20, max_open_prs: 500 },
    { config: { hosts: { 'forge.test': { write_interval: '1s' } } } },
  );
  rig.runners[0]!.info.slots = 20;
  while (writes.length < 660) await rig.pass(1);
  const most = (span: number) =>
    Math.max(...writes.map((from) => writes.filter((at) => at >= from && at < from + span).length));
  expect([repo.pulls.size, most(MINUTE) <= 80, most(60 * MINUTE) <= 500]).toEqual([220, true, true]);
});

test('a pull request that the forge refuses parks the issue, and a retry opens it without another agent', async () => {
  const { rig, repo, ran } = await newRig(1);
  rig.hostFault = (call) =>
    call === 'openPull' ? new HostError('forbidden', 'The token may not open pull requests') : undefined;
  await rig.work();
  expect(await rig.issue(1)).toMatchObject({ state: 'blocked', reason: expect.stringContaining('may not open') });
  rig.hostFault = () => undefined;
  await rig.admin('retry', { issues: ['1'] });
  expect([ran(), repo.pulls.size, (await rig.issue(1)).state]).toEqual([['1:work'], 1, 'done']);
});
