import { expect, test } from 'vitest';
import { HostError } from '../../src/host/error.ts';
import { HOUR } from '../../src/protocol/duration.ts';
import { newRig } from '../simulation/rig.ts';
import { outcome, record, usual } from '../simulation/runner.ts';

test('an issue that has used its attempts stays parked at later ticks', async () => {
  const { rig, repo, runner, said } = await newRig(1);
  runner.agent = () => ({ kind: 'crashed', reason: 'Segfault at /home/someone/secret' });
  await rig.work();
  repo.change(1, { title: 'Edited' });
  await rig.pass(12);
  expect(runner.started.map(({ spec }) => spec.attempt)).toEqual([1, 2, 3]);
  expect(await rig.issue(1)).toMatchObject({
    state: 'failed',
    reason: expect.stringMatching(/Segfault.*sluice retry acme\/repo-1#1$/),
  });
  expect(said(1).at(-1)).toBe('WARD-OUTCOME: failed - 3 attempts gave no usable answer');
  expect(JSON.stringify(repo.issue(1).thread)).not.toContain('Segfault');
});

test('a usage limit on every issue parks none, however often it comes', async () => {
  const { rig, runner } = await newRig(3);
  runner.agent = () => ({ kind: 'unavailable', cause: 'harness', reason: 'usage limit' });
  await rig.pass(30);
  expect(await rig.scope()).toMatchObject({ busy: true, states: { waiting: 3 } });
  runner.agent = usual;
  await rig.pass(62);
  expect((await rig.scope()).states.done).toBe(3);
  expect(new Set(runner.started.map(({ spec }) => spec.attempt))).toEqual(new Set([1]));
});

test('five failed issues in a row pause their repository until a resume', async () => {
  const { rig, runner, ran } = await newRig(8, { max_parallel: 1 });
  runner.agent = () => outcome('failed');
  await rig.pass(6);
  expect(ran().length).toBeLessThanOrEqual(6);
  expect(await rig.scope()).toMatchObject({ busy: false, problems: [{ kind: 'paused' }] });
  runner.agent = usual;
  await rig.admin('resume', { name: 'core' });
  await rig.work();
  expect(ran()).toHaveLength(8);
});

test("running jobs count against the day's budget, which is never exceeded, and work goes on the next day", async () => {
  const { rig, runner } = await newRig(4, null);
  rig.vars.SLUICE_NOTIFY_URL = 'https://chat.test/hook';
  await rig.configure({ max_parallel: 4, daily_budget_usd: 25 });
  runner.info.slots = 4;
  runner.agent = () => null;
  await rig.work();
  expect(runner.running).toHaveLength(2);

  runner.agent = ({ grant }) =>
    grant!.budgetUsd < 10
      ? { kind: 'answered', bound: 'money', record: record(grant!.budgetUsd) }
      : outcome('done', { change: true, record: record(10) });
  await rig.pass(2);
  expect(await rig.scope()).toMatchObject({
    busy: false,
    today: { usd: 25 },
    held: [{ by: 'budget' }],
    states: { done: 2, waiting: 1, queued: 1, failed: 0 },
  });
  expect(rig.notified.map(({ event }) => event).toSorted()).toEqual(['budget', 'budget', 'ready', 'ready']);

  rig.now += 24 * HOUR;
  await rig.pass(1);
  expect((await rig.scope()).states.done).toBe(4);
});

test("an issue's budget caps each job and then parks it", async () => {
  const { rig, runner } = await newRig(1, { workflow: 'gated' });
  runner.agent = (work) => ({ ...usual(work), record: record(work.grant!.budgetUsd) });
  await rig.work();
  expect(runner.started.map(({ grant }) => grant!.budgetUsd)).toEqual([10, 10, 5]);
  expect(await rig.issue(1)).toMatchObject({
    state: 'blocked',
    costUsd: 25,
    reason: expect.stringContaining('issue_budget_usd'),
  });
});

test('stop lets the running stage finish and stamps the run complete; resume goes on from there', async () => {
  const { rig, runner, ran } = await newRig(1, { workflow: 'gated' });
  runner.agent = (work) => (work.spec.stage === 'implement' ? null : usual(work));
  await rig.work();
  await rig.admin('stop', { name: 'core' });
  const { run } = await rig.scope();
  expect(run.completedAt).toBeNull();
  runner.agent = usual;
  await rig.pass(6);
  expect([ran(), await rig.scope()]).toMatchObject([
    ['1:investigate', '1:implement'],
    { busy: false, run: { id: run.id, completedAt: expect.any(Number) } },
  ]);
  await rig.admin('resume', { name: 'core' });
  await rig.work();
  expect(ran().slice(2)).toEqual(['1:review', '1:security-review', '1:qa']);
  expect((await rig.scope()).run.id).not.toBe(run.id);
});

test.for(['comment', 'command line'])('cancel by %s ends the job and parks the issue as blocked', async (how) => {
  const { rig, repo, runner, said } = await newRig(1);
  runner.agent = () => null;
  await rig.work();
  if (how === 'comment') repo.comment(1, '/sluice cancel');
  else await rig.admin('cancel', { issues: ['acme/repo-1#1'] });
  await rig.refresh();
  expect([runner.jobs, (await rig.issue(1)).state, said(1).at(-1)]).toEqual([
    [],
    'blocked',
    'WARD-OUTCOME: blocked - Cancelled by a maintainer',
  ]);
});

test("a notification keeps a title's markup inert", async () => {
  const { rig, repo, runner } = await newRig(0);
  rig.vars.SLUICE_NOTIFY_URL = 'https://chat.test/hook';
  repo.open({ title: '<!channel> & co' });
  runner.agent = () => outcome('blocked');
  await rig.refresh();
  expect(rig.notified).toMatchObject([
    { event: 'parked', text: 'acme/repo-1#1 (&lt;!channel&gt; &amp; co) is blocked: It is blocked.' },
  ]);
});

const OUTAGE = { kind: 'unavailable', cause: 'provider', reason: 'Overloaded.' };

test('a paused repository holds up no other', async () => {
  const { rig, repo, runner } = await newRig(0, null);
  for (let n = 0; n < 12; n++) repo.open({ labels: ['headless', 'P1'] });
  const sound = rig.addRepo();
  sound.open();
  runner.agent = (work) => (work.spec.repo.forgeId === repo.id ? outcome('failed') : usual(work));
  await rig.configure();
  await rig.pass(1);
  expect([sound.pulls.size, await rig.scope()]).toMatchObject([1, { busy: false, problems: [{ kind: 'paused' }] }]);
});

test('an outage costs an issue no place under --limit', async () => {
  const { rig, runner } = await newRig(3, null);
  await rig.configure({}, { run: { limit: 2 } });
  runner.agent = () => OUTAGE;
  await rig.work();
  runner.agent = usual;
  await rig.pass(1);
  expect((await rig.scope()).states).toMatchObject({ done: 2, queued: 1 });
});

test('a long outage is probed with a few issues, not the backlog, and drain does not stay for ever', async () => {
  const { rig, runner } = await newRig(12, { every: '30m' });
  runner.agent = () => OUTAGE;
  await rig.pass(100);
  expect(await rig.scope()).toMatchObject({ busy: false, held: [{ by: 'outage' }] });
  expect(new Set(runner.started.map(({ spec }) => spec.issue)).size).toBeLessThanOrEqual(6);
  runner.agent = usual;
  await rig.pass(90);
  expect((await rig.scope()).states.done).toBe(12);
});

test('an issue that was closed in mid-work takes no place under max_open_prs', async () => {
  const { rig, repo, runner } = await newRig(2, { max_open_prs: 1 });
  runner.agent = (work) => (work.spec.issue === 1 ? null : usual(work));
  await rig.work();
  repo.change(1, { open: false });
  await rig.refresh();
  expect(repo.pulls.size).toBe(1);
});

test('a token that may not open pull requests pauses the repository before it has paid for the backlog', async () => {
  const { rig, ran } = await newRig(12);
  rig.hostFault = (call) => (call === 'openPull' ? new HostError('forbidden', 'Forbidden') : undefined);
  await rig.pass(2);
  expect([ran().length <= 8, (await rig.scope()).problems]).toMatchObject([true, [{ kind: 'paused' }]]);
});
