import { expect, test } from 'vitest';
import { MINUTE } from '../../src/protocol/duration.ts';
import { newRig } from '../simulation/rig.ts';
import { outcome, usual } from '../simulation/runner.ts';

const VOID = { code: 'lease-void' };

test('of two runners that claim in the same instant, one gets the job', async () => {
  const { rig, runner } = await newRig(1);
  const other = await rig.addRunner();
  rig.manual = true;
  const claims = Promise.all([runner.claim(), other.claim()]);
  await rig.drain();
  expect((await claims).toSorted()).toEqual([false, true]);
});

test('a claim, a start and a result can each be repeated', async () => {
  const { rig, repo, runner } = await newRig(2);
  const twice = async (name, input) => {
    const first = await runner.client(name, input);
    expect(await runner.client(name, input)).toEqual(first);
    return first;
  };
  const { lease } = await twice('claim', {
    runner: runner.info,
    token: crypto.randomUUID(),
    holding: [],
    want: 'now',
  });
  await twice('start', lease);
  const change = { head: repo.push(lease.spec.branch), fate: 'pushed', protectedPaths: [] };
  await twice('report', { ...lease, result: outcome('done', { change, checkedOut: null }) });
  expect([repo.pulls.size, (await rig.admin('story', { issue: '1' })).jobs.length]).toEqual([1, 1]);
});

test('expiry alone voids nothing: a runner that comes back late still reports', async () => {
  const { rig, runner, ran } = await newRig(1);
  runner.agent = () => null;
  await rig.work();
  await rig.pass(30, []);
  runner.agent = usual;
  await rig.work();
  expect([ran(), (await rig.issue(1)).state]).toEqual([['1:work'], 'done']);
});

test('after a takeover the old holder can write nothing', async () => {
  const { rig, runner } = await newRig(1);
  runner.agent = () => null;
  await rig.pass(3);
  const [{ job, token }] = runner.jobs;
  const other = await rig.addRunner();
  other.agent = () => null;
  await rig.pass(3, [other]);
  expect(other.running).toHaveLength(1);

  for (const name of ['start', 'finish', 'gitToken'])
    await expect(runner.client(name, { job, token })).rejects.toMatchObject(VOID);
  await expect(
    runner.client('report', { job, token, result: outcome('failed', { checkedOut: null }) }),
  ).rejects.toMatchObject(VOID);
  const beat = { job, token, log: { offset: 0, text: 'late' } };
  expect(await runner.client('heartbeat', { runner: runner.info, jobs: [beat] })).toEqual({
    cancelled: [],
    void: [job],
  });
  expect((await rig.admin('log', { job })).text).toBe('');
});

test('after the Worker was down, takeovers wait one lease period', async () => {
  const { rig, runner } = await newRig(1);
  runner.agent = () => null;
  await rig.pass(3);
  const other = await rig.addRunner();
  rig.now += 60 * MINUTE;
  await rig.work([other]);
  await rig.pass(3, [other]);
  expect(other.started).toEqual([]);
  await rig.pass(1, [other]);
  expect(other.started).toHaveLength(1);
});

test('an idle runner takes a job that a busy one has only prepared', async () => {
  const { rig, runner, ran } = await newRig(2);
  Object.assign(runner, { agent: () => null }).info.slots = 1;
  await rig.work();
  expect(runner.jobs).toHaveLength(2);
  Object.assign(await rig.addRunner(), { agent: () => null });
  await rig.work();
  expect([ran(), runner.jobs.length]).toEqual([['1:work', '2:work'], 1]);
});

test('an issue whose runner vanishes five times is parked', async () => {
  const { rig, runner } = await newRig(1);
  runner.agent = () => null;
  for (let times = 0; times < 6; times++) {
    await rig.work();
    runner.jobs = [];
  }
  expect([runner.started.length, await rig.issue(1)]).toMatchObject([5, { state: 'failed' }]);
});

test('a runner takes only what it can run, and work that none can take says so', async () => {
  const { rig, ran } = await newRig(1, { harness: 'codex', tags: ['gpu'] });
  await rig.addRunner({ harnesses: ['codex'] });
  await rig.addRunner({ harnesses: ['codex'], tags: ['gpu'], owners: ['other'] });
  await rig.work();
  expect([ran(), (await rig.scope()).held]).toEqual([
    [],
    [{ by: 'runner', message: 'No runner with the tags gpu can run codex at present.' }],
  ]);
  await rig.addRunner({ harnesses: ['codex'], tags: ['gpu', 'big'], owners: ['ACME'] });
  await rig.work();
  expect(ran()).toEqual(['1:work']);
});

test('ten agents run at once in the gated workflow, and two in QA', async () => {
  const { rig, runner } = await newRig(12, { workflow: 'gated' });
  runner.info.slots = 20;
  runner.agent = () => null;
  await rig.work();
  expect(runner.running).toHaveLength(10);
  runner.agent = (work) => (work.spec.stage === 'qa' ? null : usual(work));
  await rig.work();
  expect(runner.running.map(({ spec }) => spec.stage)).toEqual(['qa', 'qa']);
});

test('a goal is resumed on the runner that has it, until --fresh', async () => {
  const { rig, runner } = await newRig(1);
  const goal = { harness: 'claude', session: 'the-session', workspace: 'the-workspace' };
  runner.agent = () => outcome('blocked', { goal });
  await rig.work();
  const other = await rig.addRunner();
  await rig.admin('retry', { issues: ['1'] });
  await rig.work([other, runner]);
  expect([other.started, runner.started.map(({ spec }) => spec.resume)]).toEqual([[], [null, goal]]);
  await rig.admin('retry', { issues: ['1'], fresh: true });
  await rig.work([other]);
  expect(other.started.map(({ spec }) => spec.resume)).toEqual([null]);
});

test('a goal waits for its own runner through a long usage limit', async () => {
  const { rig, runner } = await newRig(1, { every: '1h' });
  const goal = { harness: 'claude', session: 's', workspace: 'w' };
  runner.agent = () => (
    (runner.info.harnesses = []),
    { kind: 'unavailable', cause: 'harness', reason: 'usage limit', goal }
  );
  await rig.work();
  const other = await rig.addRunner();
  await rig.pass(45);
  Object.assign(runner, { agent: usual }).info.harnesses = ['claude'];
  await rig.work();
  expect([other.started, runner.started.at(-1)!.spec.resume, (await rig.issue(1)).state]).toEqual([[], goal, 'done']);
});

test('a silent runner is a problem that says so, and its takeover charges the day what it could still spend', async () => {
  const { rig, runner } = await newRig(1, { daily_budget_usd: 10 });
  runner.agent = () => null;
  await rig.pass(3);
  await rig.pass(3, []);
  expect((await rig.scope()).problems).toMatchObject([
    { message: expect.stringContaining('runner-1 has gone silent') },
  ]);
  const other = await rig.addRunner();
  await rig.work([other]);
  expect([other.started, await rig.scope(), (await rig.issue(1)).costUsd]).toMatchObject([
    [],
    { today: { usd: 10 }, problems: [] },
    0,
  ]);
});

test.for([false, true])(
  'a job that is cancelled and retried before it reports keeps its goal, unless fresh is %s',
  async (fresh) => {
    const { rig, runner } = await newRig(1);
    const goal = { harness: 'claude', session: 's', workspace: 'w' };
    runner.agent = () => null;
    await rig.work();
    await rig.admin('cancel', { issues: ['1'] });
    await rig.admin('retry', { issues: ['1'], fresh });
    runner.jobs[0]!.result = { kind: 'unavailable', cause: 'interrupted', reason: 'it was stopped.', goal };
    await rig.work();
    expect(runner.started[1]!.spec.resume).toEqual(fresh ? null : goal);
  },
);
