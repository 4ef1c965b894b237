import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/protocol/duration.ts';
import { newSha, ORIGIN, OWNER } from '../simulation/forge.ts';
import { ADMIN_TOKEN } from '../simulation/platform.ts';
import { newRig } from '../simulation/rig.ts';
import { outcome, record, usual } from '../simulation/runner.ts';

const spends =
  (usd: number | null, more = {}) =>
  (work) => ({ ...usual(work), record: record(usd, more) });
const OUTAGE = { kind: 'unavailable', cause: 'provider', reason: 'Overloaded.' };

/** Two repositories with no issues, and a way to put them into scopes: the first scope gets the first. */
async function twoRepos() {
  const made = await newRig(0, null);
  const { rig } = made;
  rig.addRepo();
  const apply = (scopes: Record<string, object | null>) => {
    const listed = Object.entries(scopes).flatMap(([name, settings], at) =>
      settings ? [[name, { repos: [`${ORIGIN}/${OWNER}/${rig.repos[at]!.name}`], ...settings }]] : [],
    );
    return rig.admin('applyConfig', { config: { scopes: Object.fromEntries(listed) } });
  };
  const view = async (scope: string) => (await rig.admin('status', { scope })).scopes[0]!;
  return { ...made, first: rig.repos[0]!, second: rig.repos[1]!, apply, view };
}

test('prices reach each job, and go when the config drops them', async () => {
  const { rig, repo, runner } = await newRig(1, null);
  const prices = { 'gpt-5.1': { input: 1.25, output: 10, cache_read: 0 } };
  await rig.configure({}, { config: { prices } });
  await rig.work();
  repo.open();
  await rig.configure();
  await rig.work();
  expect(runner.started.map(({ grant }) => grant!.prices)).toEqual([prices, {}]);
});

test('scopes that set no daily budget share one, with running jobs at their ceilings', async () => {
  const { rig, runner, first, second, apply, view } = await twoRepos();
  rig.vars.SLUICE_NOTIFY_URL = 'https://chat.test/hook';
  const settings = { max_budget_usd: 100, issue_budget_usd: 200 };
  first.open();
  runner.agent = () => null;
  await apply({ a: settings, b: settings });
  await rig.work();
  second.open();
  await rig.admin('kick', { name: 'b' });
  await rig.work();
  expect([runner.running.length, await view('b')]).toMatchObject([
    1,
    { busy: true, held: [{ by: 'budget', message: expect.stringContaining("Other scopes' running jobs") }] },
  ]);

  runner.agent = spends(100);
  await rig.work();
  expect(await view('b')).toMatchObject({
    busy: false,
    today: { usd: 0, budgetUsd: 100, sharedUsd: 100, tokens: 0, sharedTokens: 1000 },
    held: [{ message: expect.stringContaining('$100.00, shared by the scopes that set no daily_budget_usd') }],
  });
  expect(rig.notified.filter(({ event }) => event === 'budget')).toMatchObject([
    { scope: 'b', text: expect.stringContaining('shared by') },
  ]);
  const metrics = await rig.request('/metrics', { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  expect((await metrics.text()).split('\n')).toEqual(
    expect.arrayContaining(['sluice_spent_today_usd{scope="b"} 0', 'sluice_daily_budget_used_usd{scope="b"} 100']),
  );

  rig.now += 24 * HOUR;
  await rig.pass(1);
  expect(second.pulls.size).toBe(1);
});

test('two scopes that ask at once do not both get the last of the shared budget', async () => {
  const { rig, runner, first, second, apply } = await twoRepos();
  const settings = { max_budget_usd: 60, issue_budget_usd: 60 };
  for (const repo of [first, second]) repo.open();
  await apply({ a: settings, b: settings });
  while (await runner.claim());
  rig.manual = true;
  const asking = runner.jobs.map(({ job, token }) => runner.client('start', { job, token }));
  await rig.drain();
  expect((await Promise.all(asking)).map(({ hold }) => hold).toSorted()).toEqual(['budget', null]);
});

test('a budget of its own is for that unit alone, and takes nothing from the shared one', async () => {
  const { rig, runner, first, second, apply, view } = await twoRepos();
  first.open();
  runner.agent = spends(150, { tokens: 49_000_000 });
  await apply({ a: { daily_budget_usd: 150 }, b: {} });
  await rig.work();
  second.open();
  runner.agent = () => null;
  await rig.admin('kick', { name: 'b' });
  await rig.work();
  expect(runner.started[1]!.grant).toMatchObject({ budgetUsd: 10, tokenBudget: 1_000_000 });
  expect((await view('a')).today).toMatchObject({ budgetUsd: 150, sharedUsd: null, sharedTokens: 49_000_000 });
});

test.for([
  ['removed', { a: null, b: {} }],
  ['renamed', { c: {}, b: {} }],
  ['given a budget of its own', { a: { daily_budget_usd: 500 }, b: {} }],
] as const)('what a scope drew from the shared budget stays spent when it is %s', async ([, scopes]) => {
  const { rig, runner, first, second, apply, view } = await twoRepos();
  first.open();
  runner.agent = spends(100);
  await apply({ a: {} });
  await rig.work();
  second.open();
  await apply(scopes);
  await rig.work();
  expect([runner.started.length, await view('b')]).toMatchObject([1, { held: [{ by: 'budget' }] }]);
});

test("a scope's own budget follows it through renames, with its running job", async () => {
  const { rig, runner, first, apply, view } = await twoRepos();
  const own = { daily_budget_usd: 10 };
  first.open();
  runner.agent = () => null;
  await apply({ a: own });
  await rig.work();
  first.open();
  await apply({ b: own });
  await rig.work();
  expect(runner.started).toHaveLength(1);

  runner.agent = spends(10);
  for (const name of ['b', 'c', 'a']) {
    await apply({ [name]: own });
    await rig.work();
    expect([runner.started.length, await view(name)]).toMatchObject([
      1,
      { today: { usd: 10 }, held: [{ by: 'budget' }] },
    ]);
  }
});

test.for([
  ['issue_budget_usd', 25, (work) => work.grant.budgetUsd, (usd) => record(usd), '$25.00'],
  ['issue_token_budget', 25, (work) => work.grant.tokenBudget, (tokens) => record(null, { tokens }), 'unknown'],
  ['issue_max_turns', 25, (work) => work.spec.maxTurns, (turns) => record(null, { turns }), 'unknown'],
] as const)(
  '%s counts outages, caps the last job, and starts again at a retry',
  async ([setting, limit, ceiling, used, cost]) => {
    const { rig, runner, said } = await newRig(1, { token_budget: 10, max_turns: 10, [setting]: limit });
    runner.agent = (work) => ({ ...OUTAGE, record: used(ceiling(work)) });
    for (let outage = 0; outage < 4; outage++) {
      rig.now += 5 * MINUTE;
      await rig.pass(1);
    }
    expect(runner.started.map(ceiling)).toEqual([10, 10, 5]);
    expect(said(1).at(-1)).toMatch(/^WARD-OUTCOME: blocked - It has used/);
    expect(said(1).at(-1)).toContain(`(${setting}). Cost of the issue so far: ${cost}`);

    runner.agent = usual;
    await rig.admin('retry', { issues: ['1'] });
    await rig.work();
    expect([ceiling(runner.started[3]), (await rig.issue(1)).state]).toEqual([10, 'done']);
  },
);

test.for([
  [{ max_budget_usd: 2 }, 'money', 'failed - It used all its money (max_budget_usd)'],
  [{ issue_budget_usd: 2 }, 'money', 'blocked - It has used its budget of $2.00 (issue_budget_usd)'],
  [{ issue_max_turns: 1 }, 'turns', 'blocked - It has used 1 of its 1 turns (issue_max_turns)'],
  // The day cuts its dollars short, but it is its own tokens that run out.
  [{ daily_budget_usd: 5 }, 'tokens', 'failed - It used all its tokens (token_budget)'],
] as const)('with %j, a job that stops for %s names its limit and what was spent', async ([settings, bound, words]) => {
  const { rig, runner, said } = await newRig(1, settings);
  runner.agent = () => ({ kind: 'answered', bound, record: record(2.03) });
  await rig.work();
  expect(said(1).at(-1)).toBe(`WARD-OUTCOME: ${words}. Cost of the issue so far: $2.03`);
});

test('a job that is taken over counts against its issue at its ceilings', async () => {
  const { rig, runner } = await newRig(1, { issue_budget_usd: 14, issue_token_budget: 6e6, issue_max_turns: 250 });
  runner.agent = () => null;
  await rig.pass(3);
  await rig.pass(3, []);
  const other = await rig.addRunner();
  await rig.work([other]);
  expect(other.started).toMatchObject([{ grant: { budgetUsd: 4, tokenBudget: 1e6 }, spec: { maxTurns: 50 } }]);
});

test.for(['forgotten', 'cancelled'])(
  'a job that is %s with no record is charged what its heartbeats said',
  async (how) => {
    const { rig, runner } = await newRig(1);
    runner.agent = () => null;
    await rig.work();
    const { job, token } = runner.jobs[0]!;
    await runner.client('heartbeat', {
      runner: runner.info,
      jobs: [{ job, token, usage: { tokens: 70, costUsd: 7 } }],
    });
    if (how === 'forgotten') runner.jobs = [];
    else await rig.admin('cancel', { issues: ['1'] });
    await rig.work();
    expect([await rig.issue(1), (await rig.scope()).today]).toMatchObject([
      { costUsd: 7, costIsPartial: true },
      { usd: 7, tokens: 70 },
    ]);
  },
);

test("a kept commit is pushed although its issue's and the day's budgets are spent, and a better job waits", async () => {
  const { rig, repo, runner } = await newRig(1, { issue_budget_usd: 10, daily_budget_usd: 11, max_parallel: 1 });
  const change = { head: newSha(), fate: 'kept', protectedPaths: ['.sluice.toml'] };
  runner.agent = () => outcome('done', { change, record: record(10) });
  await rig.work();
  // Its second attempt is work in progress of a higher tier, and waits for the budget.
  repo.open({ labels: ['headless', 'P0'] });
  runner.agent = () => ({ kind: 'crashed', reason: 'It died.', record: record(1) });
  await rig.refresh();
  runner.agent = usual;
  await rig.admin('approve', { issues: ['1'] });
  expect((await rig.scope()).busy).toBe(true);
  await rig.work();
  expect([repo.pulls.size, await rig.scope()]).toMatchObject([1, { busy: false, held: [{ by: 'budget' }] }]);
});

test("a pull request states the harness, the model and the issue's cost, also after a fix", async () => {
  const { rig, repo, runner } = await newRig(1);
  runner.agent = spends(1.5, { harness: 'codex', model: 'gpt-5.1' });
  await rig.work();
  const [pull] = repo.pulls.values();
  expect(pull!.body).toContain('Made with codex (gpt-5.1). Cost of the issue: $1.50.');

  runner.agent = spends(1, { model: 'opus', costIsEstimate: true });
  repo.report(pull!.head, 'failure');
  await rig.refresh();
  expect(pull!.body.match(/Made with.*/g)).toEqual([
    'Made with codex (gpt-5.1), claude (opus). Cost of the issue: $2.50 (an estimate).',
  ]);
  expect((await rig.scope()).today).toMatchObject({ usd: 2.5, costIsEstimate: true });
});

test('work with no known cost is not shown as free', async () => {
  const { rig, repo, runner } = await newRig(1, { workflow: 'gated' });
  runner.agent = spends(null, { harness: 'command', tokens: 0, turns: 0 });
  await rig.work();
  const { body } = repo.pulls.get((await rig.issue(1)).pr!)!;
  expect(body).toMatch(/\| qa \| approve \|.*\| unknown \|\n\nMade with command .*: unknown\./);
  expect((await rig.scope()).today).toMatchObject({ usd: 0, costIsPartial: true });
});
