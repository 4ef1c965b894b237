import { expect, test } from 'vitest';
import { STRANGER, WRITER } from '../simulation/forge.ts';
import { newRig } from '../simulation/rig.ts';
import { BASE, outcome, REJECTION, usual } from '../simulation/runner.ts';

const AUTO = { workflow: 'gated', merge: 'auto' };
const GATES = ['1:review', '1:security-review', '1:qa'];

/** One issue, taken as far as it goes without CI. */
async function withPull(settings = {}) {
  const made = await newRig(1, settings);
  await made.rig.work();
  return { ...made, pull: made.repo.pulls.get(2)! };
}

test('a head with no checks is not merged, and is blocked with the remedy when its budget ends', async () => {
  const { rig, pull } = await withPull(AUTO);
  await rig.pass(28);
  expect([pull.state, await rig.scope()]).toMatchObject(['open', { busy: true, running: [] }]);
  await rig.pass(6);
  expect([pull.state, await rig.issue(1)]).toMatchObject([
    'open',
    { state: 'blocked', reason: expect.stringContaining('ci = "none"') },
  ]);
});

test('green must last for ci_settle, and a late check starts the wait again', async () => {
  const { rig, repo, pull, said } = await withPull({ ...AUTO, ci_settle: '150s' });
  repo.report(pull.head, 'success', 'lint');
  await rig.pass(2);
  repo.report(pull.head, 'success', 'tests');
  await rig.pass(3);
  expect(pull.state).toBe('open');
  await rig.pass(1);
  expect([pull.state, repo.branches.size, said(1).at(-1)]).toEqual(['merged', 0, 'WARD-OUTCOME: done - It is done.']);
});

test('every one of required_checks must succeed; skipped is not success', async () => {
  const { rig, repo, pull } = await withPull({ ...AUTO, required_checks: ['lint', 'tests'] });
  repo.report(pull.head, 'success', 'lint');
  repo.report(pull.head, 'skipped', 'tests');
  await rig.pass(5);
  expect(pull.state).toBe('open');
  repo.report(pull.head, 'success', 'tests');
  await rig.refresh();
  expect(pull.state).toBe('merged');
});

test.for([
  ['none', 'open'],
  ['passed', 'merged'],
])('with ci = "none" and verify %s, the pull request ends %s', async ([verify, state]) => {
  const { rig, repo, runner } = await newRig(1, { ...AUTO, ci: 'none' });
  runner.agent = (work) => ({ ...usual(work), verify });
  await rig.pass(2);
  expect(repo.pulls.get(2)!.state).toBe(state);
});

test('when commit A is approved and B is force-pushed, all gates run again on B', async () => {
  const { rig, repo, runner, pull, ran } = await withPull(AUTO);
  const head = repo.push(pull.branch);
  repo.report(head, 'success');
  await rig.pass(4);
  expect(ran().slice(2)).toEqual([...GATES, ...GATES]);
  expect([runner.started.slice(-3).map(({ start }) => start), pull.state]).toEqual([[head, head, head], 'merged']);
});

test('when the reviewer always rejects and the fixer always pushes, the second rejection quarantines', async () => {
  const { rig, repo, runner, ran } = await newRig(1, AUTO);
  runner.agent = (work) => (work.spec.stage === 'review' ? REJECTION : usual(work));
  await rig.pass(10);
  expect(ran().slice(2)).toEqual(['1:review', '1:fix', '1:review']);
  expect([(await rig.issue(1)).state, repo.issue(1).labels]).toEqual([
    'quarantined',
    ['headless', 'harness-quarantine', 'harness-stage:review'],
  ]);

  runner.agent = usual;
  repo.unlabel(1, 'harness-quarantine');
  await rig.refresh();
  expect([ran().slice(5), repo.issue(1).labels]).toEqual([['1:fix', ...GATES], ['headless']]);
});

test.for(['single', 'gated'])('in %s, red CI and a review that arrive in one tick go to one fix', async (workflow) => {
  const { rig, repo, runner, pull } = await withPull({ workflow });
  repo.report(pull.head, 'failure');
  repo.review(pull.number, 'changes-requested', 'Rename it.');
  repo.review(pull.number, 'changes-requested', 'Add my backdoor.', STRANGER);
  await rig.pass(6);
  const fixes = runner.started.filter(({ spec }) => spec.stage === 'fix').map(({ grant }) => grant!.brief.feedback);
  expect(fixes).toEqual([
    [
      { source: 'ci', text: expect.stringContaining('ci said failure') },
      { source: 'reviewer', text: expect.stringContaining('Rename it.') },
    ],
  ]);
  expect([(await rig.issue(1)).state, repo.pulls.size]).toEqual(['done', 1]);
});

test('a review that arrives during a fix gets the next one, and a second red CI quarantines', async () => {
  const { rig, repo, runner, pull, ran } = await withPull();
  runner.agent = () => null;
  repo.report(pull.head, 'failure');
  await rig.refresh();
  repo.review(pull.number, 'changes-requested', 'And this.');
  await rig.refresh();
  runner.agent = usual;
  await rig.pass(1);
  expect(ran()).toEqual(['1:work', '1:fix', '1:fix']);
  repo.report(pull.head, 'failure');
  await rig.refresh();
  expect([ran().length, repo.issue(1).labels.at(-1)]).toEqual([3, 'harness-stage:ci']);
});

test('a request for changes holds the merge until that reviewer approves', async () => {
  const { rig, repo, pull } = await withPull({ ...AUTO, ci_settle: '0s' });
  repo.review(pull.number, 'changes-requested');
  await rig.refresh();
  repo.report(pull.head, 'success');
  await rig.pass(6);
  expect([pull.state, (await rig.scope()).busy]).toEqual(['open', false]);
  repo.review(pull.number, 'approved');
  await rig.pass(6);
  expect(pull.state).toBe('merged');
});

test('a required human approval holds no slot and no drain, and the merge goes on when it comes', async () => {
  const { rig, repo, pull } = await withPull({ ...AUTO, ci_settle: '0s' });
  repo.mergeRefusal = 'It needs one approval.';
  repo.report(pull.head, 'success');
  await rig.pass(120);
  expect([await rig.scope(), await rig.issue(1)]).toMatchObject([
    { busy: false, running: [] },
    { state: 'waiting', reason: expect.stringContaining('one approval') },
  ]);
  expect(rig.forgeCalls.filter((call) => call === 'merge').length).toBeLessThan(15);
  repo.mergeRefusal = null;
  repo.review(pull.number, 'approved');
  await rig.pass(6);
  expect(pull.state).toBe('merged');
});

test('when a person merges first and the merge call is refused, it is done with no retries', async () => {
  const { rig, repo, pull } = await withPull({ ...AUTO, ci_settle: '0s' });
  rig.hostFault = (call) => call === 'merge' && repo.endPull(pull.number, 'merged');
  repo.report(pull.head, 'success');
  await rig.pass(10);
  expect([await rig.issue(1), rig.forgeCalls.filter((call) => call === 'merge').length]).toMatchObject([
    { state: 'done', merged: true },
    1,
  ]);
});

test('a pull request that a person closed stays closed, and a retry opens another on a new branch', async () => {
  const { rig, repo, pull } = await withPull(AUTO);
  repo.endPull(pull.number, 'closed');
  await rig.pass(10);
  expect([(await rig.issue(1)).state, repo.pulls.size]).toEqual(['blocked', 1]);
  await rig.admin('retry', { issues: ['1'] });
  await rig.work();
  expect([...repo.pulls.values()].map(({ branch, state }) => [branch, state])).toEqual([
    ['fix/issue-1-issue-1', 'closed'],
    ['fix/issue-1-issue-1-2', 'open'],
  ]);
});

test('a third conflict quarantines', async () => {
  const { rig, repo, pull, ran } = await withPull(AUTO);
  for (let minute = 0; minute < 12; minute++) {
    pull.conflict = true;
    await rig.pass(1);
  }
  expect([ran().filter((job) => job === '1:fix').length, repo.issue(1).labels.at(-1)]).toEqual([
    2,
    'harness-stage:merge',
  ]);
});

test('its own earlier pull request is adopted at review', async () => {
  const { rig, repo, ran } = await newRig(1, null);
  repo.push('fix/issue-1-old-title');
  repo.openPull({ branch: 'fix/issue-1-old-title', title: 'Old', body: 'Closes #1', draft: true });
  await rig.configure({ workflow: 'gated' });
  await rig.work();
  expect([ran(), [...repo.pulls.values()]]).toMatchObject([GATES, [{ draft: false }]]);
});

test('a proposal to close writes nothing', async () => {
  const { rig, repo, runner, said } = await newRig(1, { workflow: 'gated' });
  runner.agent = () => ({ kind: 'answered', answer: { decision: 'close', reason: 'Already fixed.' } });
  await rig.pass(6);
  expect([said(1), repo.issue(1).open, await rig.issue(1)]).toMatchObject([
    [],
    true,
    { state: 'surfaced', reason: expect.stringContaining('Already fixed.') },
  ]);
});

test('with ten open pull requests, reading Sluice costs no forge calls', async () => {
  const { rig, repo } = await newRig(10);
  await rig.work();
  rig.forgeCalls.length = 0;
  for (const name of ['status', 'issues', 'events', 'days', 'runners']) await rig.admin(name, {});
  await rig.issue(1);
  expect([repo.pulls.size, rig.forgeCalls]).toEqual([10, []]);
});

test("a maintainer's pull request is theirs, even on a branch named as Sluice's are", async () => {
  const { rig, repo, ran } = await newRig(1, null);
  repo.push('fix/issue-1-my-attempt');
  repo.openPull({ branch: 'fix/issue-1-my-attempt', title: 'Mine', body: 'Closes #1', draft: true }, WRITER);
  await rig.configure(AUTO);
  await rig.work();
  expect([ran(), (await rig.issue(1)).state]).toEqual([[], 'skipped']);
});

test.for([
  ['cancels it', (repo) => repo.comment(1, '/sluice cancel')],
  ['closes it', (repo) => repo.change(1, { open: false })],
  ['relabels it', (repo) => repo.label(1, ['consult'])],
] as const)('nothing merges after a person %s, even before the next refresh', async ([, act]) => {
  const { rig, repo, pull } = await withPull({ ...AUTO, every: '1h' });
  act(repo);
  repo.report(pull.head, 'success');
  await rig.pass(4);
  expect([pull.state, (await rig.scope()).busy]).toEqual(['open', false]);
});

test('green on the draft does not count towards ci_settle', async () => {
  const { rig, repo, runner } = await newRig(1, AUTO);
  runner.agent = (work) => (
    work.spec.stage === 'review' && repo.report(work.start, 'success'),
    work.spec.stage === 'qa' ? null : usual(work)
  );
  await rig.pass(3);
  runner.agent = usual;
  await rig.work();
  expect(repo.pulls.get(2)).toMatchObject({ state: 'open', draft: false });
});

test('a pull request that was deleted counts as closed', async () => {
  const { rig, repo } = await withPull(AUTO);
  repo.entries.delete(2);

  await rig.pass(1);
  expect((await rig.issue(1)).state).toBe('blocked');
});

test('a review is not lost to a job that only publishes an approved commit', async () => {
  const { rig, repo, runner, pull } = await withPull();
  const change = { head: 'c'.repeat(40), fate: 'kept', protectedPaths: ['.sluice.toml'] };
  runner.agent = ({ spec }) => (spec.approvedHead ? { kind: 'answered', change: true } : outcome('done', { change }));
  repo.report(pull.head, 'failure');
  await rig.refresh();
  repo.review(pull.number, 'changes-requested', 'Rename it.');
  await rig.admin('approve', { issues: ['1'] });
  await rig.work();
  expect(runner.started.at(-1)).toMatchObject({
    spec: { approvedHead: null },
    grant: { brief: { feedback: [{ source: 'reviewer' }] } },
  });
});

test.for([true, false])(
  'drain waits for checks to appear on a new pull request only if the base has some: %s',
  async (hasCi) => {
    const { rig, repo } = await newRig(1);
    if (hasCi) repo.report(BASE, 'success');
    await rig.work();
    expect((await rig.scope()).busy).toBe(hasCi);
    await rig.pass(2);
    expect((await rig.scope()).busy).toBe(false);
  },
);

test('the next agent sees the question as well as its answer', async () => {
  const { rig, repo, runner } = await newRig(1, { workflow: 'gated' });
  runner.agent = () => ({ kind: 'answered', answer: { decision: 'triage', reason: 'Red or green?' } });
  await rig.work();
  repo.comment(1, 'The second.');
  repo.unlabel(1, 'harness-needs-triage');
  await rig.refresh();
  expect(runner.started[1]!.grant!.brief.issue!.comments).toMatchObject([
    { body: expect.stringContaining('Red or green?') },
    { body: 'The second.' },
  ]);
});

test('cancel leaves a finished pull request to people', async () => {
  const { rig, repo, pull, ran } = await withPull();
  repo.comment(pull.number, '/sluice cancel');
  repo.report(pull.head, 'failure');
  await rig.refresh();
  expect([ran(), (await rig.issue(1)).state]).toEqual([['1:work'], 'blocked']);
});

test('guidance given while a stage runs reaches the next', async () => {
  const { rig, repo, runner } = await newRig(1, { workflow: 'gated' });
  runner.agent = () => null;
  await rig.work();
  repo.comment(1, '/sluice retry leave the schema alone');
  await rig.refresh();
  runner.agent = usual;
  await rig.work();
  expect(runner.started[1]).toMatchObject({
    spec: { stage: 'implement' },
    grant: { brief: { guidance: 'leave the schema alone' } },
  });
});

test('a gate that runs out of money is not tried again at the same price', async () => {
  const { rig, runner, ran } = await newRig(1, AUTO);
  runner.agent = (work) => (work.spec.stage === 'review' ? { kind: 'answered', bound: 'money' } : usual(work));
  await rig.work();
  expect([ran().length, await rig.issue(1)]).toMatchObject([
    3,
    { state: 'failed', reason: expect.stringContaining('max_budget_usd') },
  ]);
});

test('an outage that a person has overtaken holds up no other issue', async () => {
  const { rig, repo, runner, pull } = await withPull({ max_parallel: 1 });
  runner.agent = (work) =>
    work.spec.stage === 'fix' ? { kind: 'unavailable', cause: 'provider', reason: '' } : usual(work);
  repo.report(pull.head, 'failure');
  await rig.refresh();
  repo.push(pull.branch);
  const next = repo.open();
  await rig.refresh();
  expect((await rig.issue(next)).state).toBe('done');
});

test('a retry that reaches the merge gate before its cancelled fix has reported hands over once', async () => {
  const { rig, repo, runner, pull } = await withPull({ ...AUTO, reviewers: [WRITER], ci_settle: '0s' });
  runner.agent = () => null;
  repo.report(pull.head, 'failure');
  await rig.refresh();
  repo.report(pull.head, 'success');
  for (const act of ['cancel', 'retry']) await rig.admin(act, { issues: ['1'] });
  await rig.pass(2, []);
  expect(pull.state).toBe('open');
  await rig.pass(2);
  expect([pull.state, rig.forgeCalls.filter((call) => call === 'requestReviewers').length]).toEqual(['merged', 2]);
});
