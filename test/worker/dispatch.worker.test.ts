import { env } from 'cloudflare:workers';
import { expect, test } from 'vitest';
import { RESERVATION_MARKER } from '../../src/protocol/reservation.ts';
import { STRANGER, WRITER } from '../simulation/forge.ts';
import { newRig } from '../simulation/rig.ts';
import { usual } from '../simulation/runner.ts';

test('order is tier, then how many issues it unblocks, then age', async () => {
  const { rig, repo, ran } = await newRig(2, null);
  repo.open({ labels: ['headless', 'P1'] });
  repo.open({ labels: ['consult'], body: 'Depends on #2' });
  repo.open({ labels: ['headless', 'P3', 'P0'] });
  await rig.configure({ max_parallel: 1 });
  await rig.work();
  expect(ran()).toEqual(['5:work', '3:work', '2:work', '1:work']);
});

test('repositories take turns within a tier, in the view and in fact', async () => {
  const { rig, runner } = await newRig(4, null);
  rig.now += 5000;
  const small = rig.addRepo('small');
  small.open();
  small.open();
  await rig.configure({ max_parallel: 1 }, { run: { dryRun: true } });
  const order = ['repo-1#1', 'small#1', 'repo-1#2', 'small#2', 'repo-1#3', 'repo-1#4'].map((name) => `acme/${name}`);
  expect((await rig.admin('issues', { ready: true })).issues.map(({ repo, number }) => `${repo}#${number}`)).toEqual(
    order,
  );
  await rig.configure({ max_parallel: 1 });
  await rig.work();
  const repos = runner.started.map(({ spec }) => spec.repo.name);
  expect([repos[0] !== repos[1], repos[2] !== repos[3]]).toEqual([true, true]);
});

test('an urgent issue overtakes a job that is already prepared', async () => {
  const { rig, repo, runner, ran } = await newRig(3, { max_parallel: 1 });
  runner.info.slots = 1;
  runner.agent = () => null;
  await rig.work();
  expect(runner.jobs.map(({ spec }) => spec.issue)).toEqual([1, 2]);
  repo.open({ labels: ['headless', 'P0'] });
  await rig.refresh();
  runner.agent = usual;
  await rig.work();
  expect(ran()).toEqual(['1:work', '4:work', '2:work', '3:work']);
});

test('a labelled pull request in the issue list is not dispatched', async () => {
  const { rig, repo, ran } = await newRig(0);
  repo.open({ isPull: true });
  await rig.refresh();
  expect([ran(), (await rig.admin('issues', {})).issues]).toEqual([[], []]);
});

test('one webhook that arrives at 0, 1 and 60 seconds runs one agent', async () => {
  const { rig, repo, ran } = await newRig(0, { every: '1h' });
  const number = repo.open();
  for (const gap of [0, 1000, 59_000]) {
    rig.now += gap;
    expect((await rig.webhook(repo, number)).status).toBe(202);
    await rig.work();
    expect(ran()).toEqual(['1:work']);
  }
});

test('an issue deleted between admission and dispatch frees its slot', async () => {
  const { rig, repo, ran } = await newRig(2, null);
  rig.hostFault = (call) => call === 'issue' && repo.entries.delete(1);
  await rig.configure({ max_parallel: 1 });
  await rig.work();
  expect(ran()).toEqual(['2:work']);
  expect(await rig.issue(1)).toMatchObject({ state: 'skipped', open: false });
});

test.for([
  ['in its text', { body: 'Blocked by #1' }],
  ["in the forge's dependencies", { dependsOn: [1] }],
] as const)('an issue with an open blocker %s waits, and starts once that closes', async ([, blocked]) => {
  const { rig, repo, ran } = await newRig(0);
  repo.open({ labels: [] });
  repo.open({ ...blocked });
  await rig.refresh();
  expect([ran(), await rig.issue(2)]).toMatchObject([
    [],
    { state: 'waiting', reason: expect.stringMatching(/^Blocked by #1/) },
  ]);
  repo.change(1, { open: false });
  await rig.refresh();
  expect(ran()).toEqual(['2:work']);
});

test("an assignee or someone else's pull request keeps an issue, until they let go", async () => {
  const { rig, repo, ran } = await newRig(0);
  repo.open({ assignees: [WRITER] });
  repo.open();
  repo.push('theirs');
  const pull = repo.openPull({ branch: 'theirs', title: 'Mine', body: 'Fixes #2' }, WRITER);
  await rig.refresh();
  expect([ran(), (await rig.issue(1)).reason, (await rig.issue(2)).reason]).toEqual([
    [],
    expect.stringMatching(/^Assigned to writer/),
    expect.stringMatching(/#3 by writer/),
  ]);
  repo.change(1, { assignees: [] });
  repo.endPull(pull.number, 'closed');
  await rig.refresh();
  expect(ran().toSorted()).toEqual(['1:work', '2:work']);
});

test('select = "all" and the filters choose issues, and a new config chooses again', async () => {
  const { rig, repo, ran } = await newRig(0, null);
  for (const labels of [['bug'], ['bug', 'legacy'], ['bug', 'epic'], []]) repo.open({ labels });
  await rig.configure({ select: 'all', label: ['BUG'], exclude_label: ['legacy'] });
  await rig.work();
  expect(ran()).toEqual(['1:work']);
  rig.now += 600_000;
  await rig.configure({ select: 'all' });
  await rig.work();
  expect(ran()).toEqual(['1:work', '2:work', '4:work']);
});

test('no new issue starts beyond max_open_prs', async () => {
  const { rig, repo, ran } = await newRig(3, { max_open_prs: 2 });
  await rig.work();
  expect([ran().length, await rig.scope()]).toMatchObject([2, { busy: false, held: [{ by: 'open-prs' }] }]);
  repo.endPull(4, 'merged');
  await rig.refresh();
  expect(ran()).toHaveLength(3);
});

test.for([
  ['closing an issue', { open: false }],
  ['taking an issue out of the lane', { labels: [] }],
] as const)('%s ends its job and lifts its reservation', async ([, change]) => {
  const { rig, repo, runner, said } = await newRig(1);
  runner.agent = () => null;
  await rig.work();
  expect(said(1)).toEqual([RESERVATION_MARKER]);
  repo.change(1, { ...change });
  await rig.refresh();
  expect([runner.jobs, said(1), (await rig.issue(1)).state]).toEqual([
    [],
    ['Sluice is not working on this at present.'],
    'skipped',
  ]);
});

test("another tool's reservation is honoured for two hours, unless a stranger wrote it", async () => {
  const { rig, repo, ran } = await newRig(2, null);
  repo.comment(1, `${RESERVATION_MARKER}\nMine.`);
  repo.comment(2, `${RESERVATION_MARKER}\nMine.`, STRANGER);
  await rig.configure();
  await rig.pass(119);
  expect(ran()).toEqual(['2:work']);
  await rig.pass(7);
  expect(ran()).toEqual(['2:work', '1:work']);
});

test('--force ignores a reservation', async () => {
  const { rig, repo, ran } = await newRig(1, null);
  repo.comment(1, RESERVATION_MARKER);
  await rig.configure();
  await rig.configure({}, { run: { force: true } });
  await rig.work();
  expect(ran()).toEqual(['1:work']);
});

test('of two reservations the earlier wins, and the loser leaves no release', async () => {
  const { rig, repo, runner, said } = await newRig(1);
  runner.agent = () => null;
  repo.comment(1, `${RESERVATION_MARKER}\nA moment earlier.`);
  await rig.work();
  expect([runner.jobs, (await rig.issue(1)).state]).toEqual([[], 'waiting']);
  expect(said(1)).toEqual([RESERVATION_MARKER, 'Sluice is not working on this at present.']);
});

test('a long job posts its reservation anew before it expires', async () => {
  const { rig, runner, said } = await newRig(1, { every: '1h' });
  runner.agent = () => null;
  await rig.pass(115);
  expect(said(1)).toEqual([RESERVATION_MARKER, RESERVATION_MARKER]);
});

test('an outcome on the thread stands until a trusted person retries', async () => {
  const { rig, repo, runner, ran } = await newRig(1, null);
  repo.comment(1, '**WARD-OUTCOME: blocked** - needs a key');
  await rig.configure();
  repo.comment(1, '/sluice retry', STRANGER);
  await rig.refresh();
  expect([ran(), (await rig.issue(1)).state]).toEqual([[], 'blocked']);
  repo.comment(1, '/sluice retry the key is in the vault');
  await rig.refresh();
  expect(runner.started.map(({ grant }) => grant!.brief.guidance)).toEqual(['the key is in the vault']);
});

test('`run` takes a named issue whatever its lane, and no other', async () => {
  const { rig, repo, ran } = await newRig(1, null);
  repo.open({ labels: ['consult'] });
  await rig.configure({}, { run: { dryRun: true } });
  await rig.configure({}, { run: { only: [{ repo: 'ACME/repo-1', number: 2 }] } });
  await rig.work();
  expect([ran(), (await rig.issue(2)).state, (await rig.scope()).busy]).toEqual([['2:work'], 'done', false]);
});

test('a config that arrives in the middle of a dispatch strands no job', async () => {
  const { rig, repo, ran } = await newRig(0);
  repo.open();
  let applied: Promise<unknown> | undefined;
  rig.hostFault = (call) => {
    if (call === 'issue')
      applied ??= env.DB.batch([
        env.DB.prepare(`UPDATE jobs SET recalled = 1`),
        env.DB.prepare('UPDATE issues SET dirty = dirty + 1'),
      ]);
  };
  await rig.refresh();
  expect([applied, ran()]).toEqual([expect.any(Promise), ['1:work']]);
});

test('an issue that waits on a dependency in its own repository costs nothing meanwhile', async () => {
  const { rig, repo } = await newRig(0);
  repo.open({ labels: [] });
  repo.open({ dependsOn: [1] });
  await rig.pass(15);
  rig.forgeCalls.length = 0;
  await rig.pass(70);
  expect(new Set(rig.forgeCalls)).toEqual(new Set(['issues']));
});

test('a new ledger honours the quarantine label, and removing it retries', async () => {
  const { rig, repo, ran } = await newRig(0);
  repo.open({ labels: ['headless', 'harness-quarantine'] });
  repo.comment(1, 'WARD-OUTCOME: blocked - Quarantined at review');
  await rig.refresh();
  expect([ran(), (await rig.issue(1)).state]).toEqual([[], 'quarantined']);
  repo.unlabel(1, 'harness-quarantine');
  await rig.refresh();
  expect(ran()).toEqual(['1:work']);
});
