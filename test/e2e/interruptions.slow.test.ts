import { existsSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readJournal } from '../../runner/job/journal.ts';
import { type Call, fixes, writes } from '../support/agents.ts';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { backlog, numbers, outcomesOn, scene } from './scene.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

/** Agents that wait until their issue is let go. */
function gates() {
  const all = Array.from({ length: 9 }, () => Promise.withResolvers<void>());
  return {
    play: (call: Call) => all[call.issue]!.promise.then(() => fixes(call)),
    open: (...issues: number[]) => issues.forEach((n) => all[n]!.resolve()),
  };
}

test('after kill -9 the agents go on, and the same command picks up their results', async () => {
  const repo = await backlog(forge, 3);
  const { play, open } = gates();
  const { user, agents, drain, drainArgs } = await scene(forge, play);
  const killed = user.start(drainArgs([repo]));
  await expect.poll(() => agents.waiting).toBe(2);

  const rival = await drain([repo]);
  expect([rival.code, rival.stderr]).toEqual([
    1,
    expect.stringMatching(/^error: Another sluice drain is using the state folder[^\n]*\n$/),
  ]);

  await killed.signal('SIGKILL');
  // One agent ends while nothing is there to hear it. The other is still at work when the drain comes back.
  open(1);
  await expect.poll(() => user.inRunners('jobs').some((job) => readJournal(job)?.product)).toBe(true);
  expect(agents.waiting).toBe(1);
  const resumed = drain([repo]);
  await expect.poll(() => agents.calls.length).toBe(3);
  open(2, 3);

  const { code, json } = await resumed;
  expect([code, numbers(json.done)]).toEqual([0, [1, 2, 3]]);
  expect(agents.calls.map(({ issue }) => issue).toSorted()).toEqual([1, 2, 3]);
  expect(await repo.pulls()).toHaveLength(3);
  for (const number of [1, 2, 3]) expect(await repo.comments(number)).toHaveLength(2);
});

test('the first Ctrl-C lets running work finish, and the second cancels it', async () => {
  const repo = await backlog(forge, 3);
  const { play, open } = gates();
  const { user, agents, drainArgs } = await scene(forge, play);
  const draining = user.start(drainArgs([repo]));
  await expect.poll(() => agents.waiting).toBe(2);

  void draining.signal('SIGINT');
  await expect.poll(async () => (await user.worker().client('status', {})).scopes[0]!.stopped).toBe(true);
  open(1);
  await draining.sees(/#1 done/);
  const { code, json } = await draining.signal('SIGINT');

  expect([code, numbers(json.done), numbers(json.queued)]).toEqual([4, [1], [2, 3]]);
  expect([agents.calls.length, agents.waiting]).toEqual([2, 0]);
  expect(await outcomesOn(repo, 1)).toHaveLength(1);
  expect((await repo.comments(2)).map(({ body }) => body)).toEqual([
    expect.stringMatching(/^Sluice is not working on this/),
  ]);
  expect(user.inRunners('jobs')).toEqual([]);
});

test('an agent that is silent and ignores SIGTERM is killed at its limit; its slot is freed and its work kept', async () => {
  const repo = await backlog(forge, 2);
  const { user, agents } = await scene(forge, (call) =>
    call.issue === 1 ? `trap '' TERM; ${writes('half.txt', 'half')}; sleep 600` : fixes(call),
  );
  user.configure(`[scopes.core]\nrepos = ["${repo.url}"]\nmax_parallel = 1\nstages.work.timeout = "2s"\n`);
  const { json } = await user.sluice(['drain', ...agents.flags, '--json']);
  expect([numbers(json.failed), numbers(json.done)]).toEqual([[1], [2]]);
  expect(json.failed[0].reason).toContain('time limit');
  expect(await repo.file('half.txt', 'fix/issue-1-issue-1')).toBe('half');
});

test('a workspace that was prepared ahead is made again if the base has moved', async () => {
  const repo = await backlog(forge, 2);
  const { play, open } = gates();
  const { user, agents, drain } = await scene(forge, play);
  const draining = drain([repo], '--max-parallel', '1');
  await expect
    .poll(() =>
      user
        .inRunners('jobs')
        .map((job) => readJournal(job)?.phase)
        .toSorted(),
    )
    .toEqual(['prepared', 'running']);
  await repo.commit('main', { 'new.txt': 'new' });
  await expect
    .poll(() => user.inRunners('workspaces').some((path) => existsSync(`${path}/repo/new.txt`)), { timeout: 90_000 })
    .toBe(true);
  open(1, 2);
  expect((await draining).code).toBe(0);
  expect(agents.calls).toHaveLength(2);
  expect(await repo.file('new.txt', 'fix/issue-2-issue-2')).toBe('new');
});
