// GitHub's merge call takes an administrator past any rule, so Sluice must look before it calls.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startGitHub, type TestGitHub } from '../support/github/index.ts';
import type { Rules } from '../support/github/state.ts';
import { openHost } from './host.ts';

let github: TestGitHub;
beforeAll(async () => void (github = await startGitHub()));
afterAll(() => github.stop());

async function setUp(rules?: Rules) {
  const repo = await github.createRepo();
  const api = openHost({ kind: 'github', origin: github.origin, credential: { token: github.token }, fetch }).repo(
    repo,
  );
  const sha = await repo.commit('change', { change: 'yes' });
  const number = await repo.openPull({ branch: 'change', title: 'Change' });
  await repo.commit('main', { other: 'yes' });
  if (rules) await repo.protect('main', rules);
  await api.pull(number);
  const merge = () => api.merge({ number, sha, method: 'squash', title: 'Merged', message: '' });
  return { repo, sha, number, merge };
}

test('the stand-in lets an administrator merge past a rule, and nobody else', async () => {
  const { repo, number } = await setUp({ approvals: 1 });
  const url = `${github.origin}/api/v3/repos/${repo.fullName}/pulls/${number}/merge`;
  const mergeAs = async (login: string) =>
    (await fetch(url, { method: 'PUT', headers: { authorization: `Bearer ${github.tokenOf(login)}` }, body: '{}' }))
      .status;
  expect([await mergeAs(github.writer), await mergeAs(github.owner)]).toEqual([405, 200]);
});

test.each<[Rules, RegExp]>([
  [{ approvals: 1 }, /review/],
  [{ checks: ['build'] }, /blocked/],
  [{ upToDate: true }, /up to date/],
  [{ mergeQueue: true }, /queue/],
])('%j holds the merge', async (rules, words) => {
  const { merge } = await setUp(rules);
  expect(await merge()).toEqual({ kind: 'rules-unmet', message: expect.stringMatching(words) });
});

test("a stranger's approval meets no rule", async () => {
  const { repo, number, merge } = await setUp({ approvals: 1 });
  await repo.review(number, { verdict: 'approve', as: github.stranger });
  expect(await merge()).toMatchObject({ kind: 'rules-unmet' });
});

test('while GitHub is still computing, a base with rules is not merged into', async () => {
  const { repo, sha, merge } = await setUp({ checks: ['build'] });
  repo.setStillComputing(true);
  expect(await merge()).toEqual({ kind: 'rules-unknown' });
  await repo.setStatus(sha, { context: 'build', state: 'success' });
  repo.setStillComputing(false);
  expect(await merge()).toEqual({ kind: 'accepted' });
});

test('a base with no rules does not wait for GitHub to finish computing', async () => {
  const { repo, merge } = await setUp();
  repo.setStillComputing(true);
  expect(await merge()).toEqual({ kind: 'accepted' });
});

test('a failing check that no rule wants does not hold the merge', async () => {
  const { repo, sha, merge } = await setUp({ checks: [] });
  await repo.setStatus(sha, { context: 'optional', state: 'failure' });
  expect(await merge()).toEqual({ kind: 'accepted' });
});
