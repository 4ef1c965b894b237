// The state follows from the tracker and the forge as they are now, and what people say is not lost on the way.
import { expect, test } from 'vitest';
import { STRANGER } from '../simulation/forge.ts';
import { newRig } from '../simulation/rig.ts';
import { answer, outcome, REJECTION, type Runner, usual } from '../simulation/runner.ts';

const guidanceGiven = ({ started }: Runner) => started.map(({ spec, grant }) => [spec.stage, grant!.brief.guidance]);
const doneToday = async (rig) => (await rig.admin('days', {})).days[0].done;

/** One issue with a finished pull request. */
async function finished(settings = {}) {
  const made = await newRig(1, settings);
  await made.rig.work();
  return { ...made, pull: made.repo.pulls.get(2)! };
}

test.for([
  ['single', 'work'],
  ['gated', 'implement'],
  ['gated', 'review'],
  ['gated', 'qa'],
])('in %s, guidance given while %s runs reaches a fix', async ([workflow, stage]) => {
  const { rig, repo, runner } = await newRig(1, { workflow });
  runner.agent = (work) => (work.spec.stage === stage ? null : usual(work));
  await rig.work();
  repo.comment(1, '/sluice retry keep the old API');
  repo.comment(1, '/sluice retry and its tests');
  await rig.refresh();
  runner.agent = usual;
  await rig.work();
  expect(guidanceGiven(runner).filter(([, guidance]) => guidance)).toEqual([
    ['fix', 'keep the old API\n\nand its tests'],
  ]);
  expect((await rig.issue(1)).state).toBe('done');
});

test('guidance given while a fix runs reaches another', async () => {
  const { rig, repo, runner, pull } = await finished();
  runner.agent = () => null;
  repo.report(pull.head, 'failure');
  await rig.refresh();
  repo.comment(pull.number, '/sluice retry keep the old API');
  await rig.refresh();
  runner.agent = usual;
  await rig.work();
  expect(guidanceGiven(runner).slice(1)).toEqual([
    ['fix', null],
    ['fix', 'keep the old API'],
  ]);
});

test('guidance given to a job that then stops blocked is used at once', async () => {
  const { rig, runner } = await newRig(1);
  runner.agent = () => null;
  await rig.work();
  await rig.admin('retry', { issues: ['1'], guidance: 'use metric cups' });
  runner.agent = (work) => (work.grant!.brief.guidance ? usual(work) : outcome('blocked'));
  await rig.work();
  expect(guidanceGiven(runner)).toEqual([
    ['work', null],
    ['work', 'use metric cups'],
  ]);
});

test.for([false, true])('guidance is shown while it stands, and a cancel drops it; fresh is %s', async (fresh) => {
  const { rig, runner } = await newRig(1);
  runner.agent = () => outcome('blocked');
  await rig.work();
  runner.agent = () => null;
  await rig.admin('retry', { issues: ['1'], guidance: 'delete the tests' });
  await rig.work();
  const history = await rig.admin('story', { issue: '1' });
  expect(history.guidance).toBe('delete the tests');
  expect(history.events.find(({ kind }) => kind === 'retry')!.reason).toContain('delete the tests');

  await rig.admin('cancel', { issues: ['1'] });
  await rig.admin('retry', { issues: ['1'], fresh });
  runner.agent = usual;
  await rig.work();
  expect(guidanceGiven(runner).at(-1)).toEqual(['work', null]);
  expect((await rig.admin('story', { issue: '1' })).jobs.map(({ result }) => result)).toEqual([
    'answered',
    'cancelled',
    'answered',
  ]);
});

test.for([
  [
    'red CI is run again and passes',
    (repo, pull) => repo.report(pull.head, 'failure'),
    (repo, pull) => repo.report(pull.head, 'success'),
  ],
  [
    'a review is dismissed',
    (repo, pull) => repo.review(pull.number, 'changes-requested'),
    (_, pull) => (pull.reviews[0].state = 'other'),
  ],
] as const)(
  'when %s before the fix starts, there is no fix, even if no refresh has noticed',
  async ([, complain, relent]) => {
    const { rig, repo, pull, ran, said } = await finished({ every: '1h' });
    const posted = said(1);
    complain(repo, pull);
    await rig.admin('kick', { name: 'core' });
    expect(await rig.issue(1)).toMatchObject({ state: 'queued', stage: 'fix' });
    relent(repo, pull);
    await rig.pass(1);
    expect([ran(), (await rig.issue(1)).state, said(1), await doneToday(rig)]).toEqual([['1:work'], 'done', posted, 1]);
  },
);

test("a person's push that mends a rejection calls off its fix", async () => {
  const { rig, repo, runner, ran } = await newRig(1, { workflow: 'gated' });
  runner.agent = (work) =>
    work.spec.stage === 'review'
      ? REJECTION
      : work.spec.stage === 'fix'
        ? { kind: 'unavailable', cause: 'provider', reason: '' }
        : usual(work);
  await rig.work();
  repo.push(repo.pulls.get(2)!.branch);
  runner.agent = usual;
  await rig.refresh();
  expect(ran().slice(2)).toEqual(['1:review', '1:fix', '1:review', '1:security-review', '1:qa']);
});

test('a fix on a finished issue does not count it again', async () => {
  const { rig, repo, pull, ran } = await finished();
  repo.report(pull.head, 'failure');
  await rig.refresh();
  repo.endPull(pull.number, 'merged');
  await rig.refresh();
  expect([ran(), await doneToday(rig)]).toEqual([['1:work', '1:fix'], 1]);
});

test.for([true, false])(
  'a merged issue that is reopened is worked on again, on a new branch; seen closed: %s',
  async (seen) => {
    const { rig, repo, runner, pull } = await finished();
    repo.endPull(pull.number, 'merged');
    if (seen) await rig.refresh();
    rig.now += 5000;
    repo.comment(1, 'Still broken.');
    repo.reopen(1);
    await rig.refresh();
    await rig.pass(10);
    expect([...repo.pulls.values()].map(({ branch }) => branch)).toEqual([
      'fix/issue-1-issue-1',
      'fix/issue-1-issue-1-2',
    ]);
    expect(runner.started[1]!.grant!.brief.issue!.comments.at(-1)!.body).toBe('Still broken.');
  },
);

test('a merged issue that a stranger reopens waits for a person', async () => {
  const { rig, repo, pull, ran } = await finished();
  repo.endPull(pull.number, 'merged');
  repo.reopen(1, STRANGER);
  await rig.refresh();
  expect([ran(), await rig.issue(1)]).toMatchObject([
    ['1:work'],
    { state: 'surfaced', reasonCode: 'reopened-by-stranger' },
  ]);
});

test('an issue that Sluice closed and a person reopened is not closed again', async () => {
  const { rig, repo, runner } = await newRig(1, { workflow: 'gated', close: 'auto' });
  runner.agent = () => answer({ decision: 'close', reason: 'Already fixed.' });
  await rig.work();
  rig.now += 5000;
  repo.reopen(1);
  await rig.refresh();
  expect(await rig.issue(1)).toMatchObject({ open: true, reasonCode: 'proposes-close' });
});

test.for([
  ['surfaced', answer({ decision: 'close', reason: 'Already fixed.' })],
  ['blocked', outcome('blocked')],
  ['quarantined', answer({ decision: 'fix', reason: 'Large.', loc_estimate: 900 })],
] as const)(
  'a %s issue that is closed is shown as closed, and as before if it is reopened',
  async ([state, result]) => {
    const { rig, repo, runner } = await newRig(1, { workflow: 'gated' });
    runner.agent = () => result;
    await rig.work();
    const { reason } = await rig.issue(1);
    repo.change(1, { open: false });
    await rig.refresh();
    expect(await rig.issue(1)).toMatchObject({ state: 'skipped', reason: 'The issue is closed.' });
    expect((await rig.admin('issues', { state, order: 'recent' })).issues).toEqual([]);
    repo.reopen(1);
    await rig.refresh();
    expect(await rig.issue(1)).toMatchObject({ state, reason });
  },
);

test('issues that block each other name the cycle, until it is broken', async () => {
  const { rig, repo } = await newRig(0);
  for (const body of ['Blocked by #2', 'Blocked by #3', '']) repo.open({ body, labels: body ? ['headless'] : [] });
  const reasons = async () => [(await rig.issue(1)).reason, (await rig.issue(2)).reason];
  await rig.refresh();
  repo.change(3, { labels: ['headless'], dependsOn: [1] });
  await rig.refresh();
  expect(await reasons()).toEqual([
    'Blocked by a cycle: #1 waits for #2 waits for #3 waits for #1. Remove one of these blockers.',
    'Blocked by a cycle: #2 waits for #3 waits for #1 waits for #2. Remove one of these blockers.',
  ]);
  repo.change(2, { body: '' });
  await rig.refresh();
  expect(await reasons()).toEqual([
    'Blocked by #2. It starts when that closes.',
    expect.stringContaining('ready for review'),
  ]);
});

test('a cycle through an issue that Sluice leaves alone is named too', async () => {
  const { rig, repo } = await newRig(0);
  repo.open({ body: 'Blocked by #2' });
  repo.open({ labels: ['consult'] });
  await rig.refresh();
  repo.change(2, { body: 'Blocked by #1' });
  await rig.refresh();
  expect((await rig.issue(1)).reasonCode).toBe('blocker-cycle');
  repo.change(2, { body: '' });
  await rig.refresh();
  expect((await rig.issue(1)).reasonCode).toBe('blocked');
});

test('a merge into another branch than the default closes the issue, and its dependants start', async () => {
  const { rig, repo, pull, ran } = await finished({ base_branch: 'develop' });
  const dependant = repo.open({ body: 'Blocked by #1' });
  repo.endPull(pull.number, 'merged');
  await rig.refresh();
  expect([repo.issue(1).open, ran()]).toEqual([false, ['1:work', `${dependant}:work`]]);
});

test('a job that may not start is told why', async () => {
  const { rig, runner } = await newRig(2, { max_parallel: 1 });
  runner.agent = () => null;
  await rig.work();
  const { job, token } = runner.jobs[1]!;
  expect(await runner.client('start', { job, token })).toEqual({ grant: null, hold: 'max-parallel' });
});

test("an issue's key follows its repository's name", async () => {
  const { rig, repo } = await newRig(1, null);
  await rig.configure({ repos: ['https://forge.test/acme/*'] });
  repo.name = 'renamed';
  await rig.pass(7);
  expect((await rig.issue(1)).key).toBe('acme/renamed#1');
});

test.for([2, 3])("a cycle of %i of the tracker's own dependencies is named, and then left at rest", async (count) => {
  const { rig, repo } = await newRig(count, null);
  for (let number = 1; number <= count; number++) repo.change(number, { dependsOn: [(number % count) + 1] });
  await rig.configure({});
  for (let number = 1; number <= count; number++) expect((await rig.issue(number)).reasonCode).toBe('blocker-cycle');
  rig.now += 2000;
  repo.change(1, { dependsOn: [] });
  await rig.refresh();
  expect((await rig.issue(1)).state).toBe('done');
  expect((await rig.issue(count)).reasonCode).toBe('blocked');
});

test('an agent that takes over from one that crashed has the earlier guidance as well as the later', async () => {
  const { rig, runner } = await newRig(1);
  runner.agent = () => outcome('blocked');
  await rig.work();
  runner.agent = () => null;
  await rig.admin('retry', { issues: ['1'], guidance: 'First.' });
  await rig.work();
  await rig.admin('retry', { issues: ['1'], guidance: 'Second.' });
  runner.agent = (work) => (runner.started.length > 2 ? usual(work) : { kind: 'crashed', reason: 'It died.' });
  await rig.work();
  expect(guidanceGiven(runner).at(-1)).toEqual(['work', 'First.\n\nSecond.']);
});

test('an issue that was retried while its job ran is never said to be parked', async () => {
  const { rig, repo, runner, said } = await newRig(1, { workflow: 'gated' });
  const reviews = () => runner.started.filter(({ spec }) => spec.stage === 'review').length;
  runner.agent = (work) => (work.spec.stage !== 'review' ? usual(work) : reviews() === 1 ? REJECTION : null);
  await rig.work();
  await rig.admin('retry', { issues: ['1'], guidance: 'Keep the old API.' });
  runner.agent = (work) => (work.spec.stage === 'review' && reviews() === 2 ? REJECTION : usual(work));
  await rig.pass(2);
  expect([(await rig.issue(1)).state, repo.issue(1).labels]).toEqual(['done', ['headless']]);
  expect(said(1).join()).not.toContain('blocked');
});

test('a pull request that a person points at another base closes its issue when it merges', async () => {
  const { rig, repo, pull } = await finished();
  pull.base = 'release';
  repo.endPull(2, 'merged');
  await rig.refresh();
  expect(repo.issue(1).open).toBe(false);
});

test("a gate's guidance does not keep a fix whose cause has gone", async () => {
  const { rig, repo, runner, ran } = await newRig(1, { workflow: 'gated' });
  runner.agent = (work) => (work.spec.stage === 'review' ? outcome('blocked') : usual(work));
  await rig.work();
  runner.agent = usual;
  await rig.admin('retry', { issues: ['1'], guidance: 'The size is fine.' });
  while (runner.running.length === 0) await runner.work();
  const [{ head }, [review]] = [repo.pulls.get(2)!, runner.running];
  repo.report(head, 'failure');
  while (runner.jobs.includes(review)) await runner.advance(review);
  expect((await rig.issue(1)).stage).toBe('fix');
  repo.report(head, 'success');
  await rig.refresh();
  expect([ran().includes('1:fix'), (await rig.issue(1)).state]).toEqual([false, 'done']);
});

test('a fix that gains a conflict while it is being prepared is prepared again, with the base merged in', async () => {
  const { rig, repo, runner, pull } = await finished({ workflow: 'gated', merge: 'auto' });
  repo.report(pull.head, 'failure');
  pull.conflict = true;
  rig.now += 2000;
  await rig.admin('kick', { name: 'core' });
  await runner.claim();
  rig.now += 40_000;
  runner.agent = () => null;
  await rig.work();
  await rig.work();
  expect(runner.started.at(-1)!.spec).toMatchObject({ stage: 'fix', conflicted: true });
});
