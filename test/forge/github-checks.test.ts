import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startGitHub, type TestGitHub } from '../support/github/index.ts';
import type { CheckRun, WorkflowRun } from '../support/github/state.ts';
import { openHost } from './host.ts';
import { upTo } from './support.ts';

const SHA = 'a'.repeat(40);

let github: TestGitHub;
beforeAll(async () => void (github = await startGitHub()));
afterAll(() => github.stop());

async function setUp(token = github.token) {
  const repo = await github.createRepo({ files: {} });
  const api = openHost({ kind: 'github', origin: github.origin, credential: { token }, fetch }).repo(repo);
  const states = async (options?: { forMerge: boolean }) =>
    (await api.checks(SHA, options)).map(({ name, state }) => `${name}: ${state}`).toSorted();
  github.requests.length = 0;
  return { repo, api, states };
}

type Run = Partial<WorkflowRun> & { jobs?: Record<string, CheckRun['conclusion']> };

/** A finished run, whose one job ended as it did. */
const ended = (conclusion: CheckRun['conclusion'], more?: Run): Run => ({
  conclusion,
  jobs: { test: conclusion },
  ...more,
});

async function withRuns(runs: Run[], token?: string) {
  const made = await setUp(token);
  for (const { jobs = {}, ...run } of runs) {
    const suite = await made.repo.setWorkflowRun(SHA, { workflow: 'CI', ...run });
    for (const [name, conclusion] of Object.entries(jobs))
      await made.repo.setCheckRun(SHA, { name, suite, conclusion });
  }
  return made;
}

describe('GitHub Actions', () => {
  test.each<[string, Run[], string[]]>([
    ['a newer success replaces a failure', [ended('failure'), ended('success')], ['test: success']],
    ['a newer failure replaces a success', [ended('success'), ended('failure')], ['test: failure']],
    [
      'an older run that is run again is the newest',
      [ended('success', { startedAt: 9000 }), ended('failure', { startedAt: 1000 })],
      ['test: success'],
    ],
    [
      'two workflows stay apart',
      [ended('failure'), ended('success', { workflow: 'Docs' })],
      ['test: failure', 'test: success'],
    ],
    [
      'two events stay apart',
      [ended('failure', { event: 'push' }), ended('success')],
      ['test: failure', 'test: success'],
    ],
    [
      'a failure stands if the newer run had no such job',
      [ended('failure'), ended('success', { jobs: { lint: 'success' } })],
      ['lint: success', 'test: failure'],
    ],
    [
      'a cancelled job is pending while its replacement is queued',
      [ended('cancelled'), { status: 'queued' }],
      ['CI: pending', 'test: pending'],
    ],
    [
      'so is a job that failed because its run was cancelled',
      [ended('cancelled', { jobs: { summary: 'failure' } }), { jobs: { test: undefined } }],
      ['summary: pending', 'test: pending'],
    ],
    [
      'a replacement may itself await approval',
      [ended('failure'), { conclusion: 'action_required' }],
      ['CI: needs-approval', 'test: needs-approval'],
    ],
    [
      'a cancelled job goes once its replacement has finished without it',
      [ended('cancelled', { jobs: { 'test (matrix)': 'cancelled' } }), ended('success')],
      ['test: success'],
    ],
    [
      'a cancelled job gives way to the same job under another event',
      [ended('success'), ended('cancelled', { event: 'push' })],
      ['test: success'],
    ],
    [
      'a cancelled job does not give way to another workflow',
      [ended('cancelled'), ended('success', { workflow: 'Docs' })],
      ['test: cancelled', 'test: success'],
    ],
    ['a job that stays cancelled is no failure', [ended('cancelled')], ['test: cancelled']],
  ])('%s', async (_, runs, expected) => {
    expect(await (await withRuns(runs)).states()).toEqual(expected);
  });

  test.each<[Run, string]>([
    [{ conclusion: 'action_required' }, 'needs-approval'],
    [{ status: 'queued' }, 'pending'],
    [{ conclusion: 'cancelled' }, 'cancelled'],
  ])('for a merge, a run with no jobs is seen: %j', async (run, state) => {
    const { states } = await withRuns([ended('success'), { workflow: 'Slow', ...run }]);
    expect(await states({ forMerge: true })).toEqual([`Slow: ${state}`, 'test: success']);
  });

  test('for a merge, a run between two of its jobs is pending', async () => {
    const { states } = await withRuns([{ jobs: { build: 'success' } }]);
    expect(await states({ forMerge: true })).toEqual(['CI: pending', 'build: success']);
  });

  test('jobs that pass or are running cost no further call', async () => {
    const { states } = await withRuns([{ jobs: { lint: 'success', test: undefined } }]);
    await states();
    await states({ forMerge: true });
    expect(github.requests).toHaveLength(4);
  });

  test.each<[Run[], string[]]>([
    [[ended('cancelled'), ended('success')], ['test: success']],
    [
      [ended('failure'), ended('success', { workflow: 'Docs' })],
      ['test: failure', 'test: success'],
    ],
  ])('for a token that may not read it, a namesake replaces only a cancelled job: %#', async (runs, expected) => {
    const { states } = await withRuns(runs, github.tokenWithout('actions'));
    expect(await states({ forMerge: true })).toEqual(expected);
  });

  test('a job of Actions has a log, whose end is fetched without the token', async () => {
    const { repo, api } = await setUp();
    await repo.setCheckRun(SHA, {
      name: 'test',
      conclusion: 'failure',
      log: `${'noise\n'.repeat(200_000)}1 test failed`,
    });
    const [check] = await api.checks(SHA);
    const log = await api.checkLog(check!.logId!);
    expect(log).toMatch(/^….*1 test failed$/s);
    expect(log).toHaveLength(16_000);
  });
});

test("of another app's runs the newest of each name counts, past a page", async () => {
  const { repo, states } = await setUp();
  await repo.setCheckRun(SHA, { name: 'test', suite: 1, conclusion: 'timed_out' });
  for (const index of upTo(100)) await repo.setCheckRun(SHA, { name: `shard ${index}`, conclusion: 'success' });
  await repo.setCheckRun(SHA, { name: 'test', suite: 2, conclusion: 'neutral' });
  expect((await states()).slice(100)).toEqual(['test: skipped']);
});

test.each<[Partial<CheckRun>, string]>([
  [{ conclusion: 'action_required' }, 'needs-approval'],
  [{ status: 'waiting' }, 'needs-approval'],
  [{ status: 'queued' }, 'pending'],
  [{ conclusion: 'timed_out' }, 'failure'],
])('a check run with %j is %s', async (run, state) => {
  const { repo, states } = await setUp();
  await repo.setCheckRun(SHA, { name: 'test', ...run });
  expect(await states()).toEqual([`test: ${state}`]);
});

test.each([
  ['checks', ['check runs: unreadable', 'lint: failure']],
  ['statuses', ['statuses: unreadable', 'test: success']],
])('a token without the %s permission reads the other list, and says what is missing', async (permission, expected) => {
  const { repo, states } = await setUp(github.tokenWithout(permission));
  await repo.setStatus(SHA, { context: 'lint', state: 'failure' });
  await repo.setCheckRun(SHA, { name: 'test', conclusion: 'success' });
  expect(await states()).toEqual(expected);
});

test.each(['/check-runs', '/actions/runs'])('a rate limit on %s is no lack of permission', async (path) => {
  const { states } = await withRuns([ended('failure')]);
  github.fault = (asked) => (asked.path.endsWith(path) ? { rateLimit: { kind: 'secondary', seconds: 1 } } : {});
  await expect(states()).rejects.toMatchObject({ fault: 'rate-limited' });
  github.fault = null;
});
