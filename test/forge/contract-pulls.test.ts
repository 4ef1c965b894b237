import { type HostApi } from './host.ts';
import { describe, expect, test } from 'vitest';
import { isPermanent } from '../../src/host/error.ts';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { FORGES, useForge } from './contract.ts';
import { upTo, walk } from './support.ts';

describe.each(FORGES)('pull requests on $name', ({ start, overAPage }) => {
  let site: TestForge, repo: TestRepo, api: HostApi, asAdmin: HostApi;
  useForge(start, (parts) => {
    ({ site, repo, api } = parts);
    asAdmin = parts.open(site.token).repo(repo);
  });

  async function propose(branch: string, { draft = false, base = 'trunk' } = {}) {
    await repo.commit(branch, { [branch]: branch });
    return api.openPull({ branch, base, title: `Change ${branch}`, body: '', draft });
  }

  const merging = (number: number, sha: string) => () =>
    api.merge({ number, sha, method: 'squash', title: 'Merged', message: 'By a test.' });

  test('go from draft to merged, closing their issue', async () => {
    const issue = await repo.openIssue({ title: 'Bug' });
    const branch = 'fix/issue-1-bug';
    expect(await api.findPull(branch, 'trunk')).toBeNull();
    const { number, head, ...opened } = await propose(branch, { draft: true });
    expect(opened).toMatchObject({
      state: 'open',
      draft: true,
      branch,
      base: 'trunk',
      fromFork: false,
      author: site.writer,
    });
    expect(opened.mergeable).toBe('unknown');
    expect(await api.findPull(branch, 'trunk')).toMatchObject({ number, head });
    expect((await walk(api, null)).has(number)).toBe(false);
    await expect(api.openPull({ branch, base: 'trunk', title: 'Again', body: '', draft: false })).rejects.toMatchObject(
      { fault: 'rejected' },
    );
    expect(await merging(number, head)()).toMatchObject({ kind: 'refused' });

    await api.editPull(number, `Closes #${issue}`);
    await api.markReady(number);
    await api.markReady(number);
    await api.requestReviewers(number, [site.owner]);
    expect((await repo.pulls()).at(-1)).toMatchObject({
      draft: false,
      title: `Change ${branch}`,
      reviewers: [site.owner],
    });
    expect(await api.reviews(number)).toEqual([]);

    const newHead = await repo.commit(branch, { more: 'work' });
    await expect.poll(() => api.pull(number)).toMatchObject({ head: newHead, mergeable: 'yes' });
    await expect.poll(merging(number, head)).toEqual({ kind: 'head-moved' });
    await expect.poll(merging(number, newHead)).toEqual({ kind: 'accepted' });
    expect(await merging(number, newHead)()).toMatchObject({ kind: 'refused' });
    expect(await repo.file('more')).toBe('work');
    expect(await repo.issue(issue)).toMatchObject({ open: false });

    await api.deleteBranch(branch);
    await api.deleteBranch(branch);
    expect(await repo.branches()).not.toHaveProperty([branch]);
    expect(await api.findPull(branch, 'trunk')).toMatchObject({ number, state: 'merged', branch });
  });

  test('finds the newest from a branch, into a base with a slash', async () => {
    const base = 'release/1';
    await repo.commit(base, { version: '1' });
    const first = await propose('fix/twice', { base });
    await repo.close(first.number);
    const second = await api.openPull({ branch: 'fix/twice', base, title: 'Again', body: '', draft: false });
    expect(await api.findPull('fix/twice', base)).toMatchObject({ number: second.number, state: 'open' });
    expect(await api.findPull('fix/twice', 'trunk')).toBeNull();
  });

  test('a conflict and a branch rule each refuse the merge', async () => {
    await repo.commit('guarded', { guard: 'yes' });
    const { number, head } = await propose('ruled', { base: 'guarded' });
    await repo.protect('guarded', { checks: ['build'] });
    await expect.poll(merging(number, head)).toMatchObject({ kind: 'rules-unmet' });

    await repo.commit('clash', { 'README.md': 'ours' });
    await repo.commit('trunk', { 'README.md': 'theirs' });
    const clash = await api.openPull({ branch: 'clash', base: 'trunk', title: 'Clash', body: '', draft: false });
    await expect.poll(() => api.pull(clash.number)).toMatchObject({ mergeable: 'conflict' });
    expect(await merging(clash.number, clash.head)()).toMatchObject({ kind: 'refused' });
  });

  test.each([
    ['an approval', { approvals: 1 }, (number: number) => repo.review(number, { verdict: 'approve' })],
    ['a check', { checks: ['build'] }, (_, sha: string) => repo.setStatus(sha, { context: 'build', state: 'success' })],
  ])("an administrator's token waits for %s that a rule wants", async (_, rules, meet) => {
    const base = `wants-${Object.keys(rules).join()}`;
    await repo.commit(base, { guard: 'yes' });
    await repo.protect(base, rules);
    const sha = await repo.commit(`into-${base}`, { change: 'yes' });
    const number = await repo.openPull({ branch: `into-${base}`, base, title: 'Change' });
    const merge = () => asAdmin.merge({ number, sha, method: 'squash', title: 'Merged', message: '' });
    await expect.poll(merge).toMatchObject({ kind: 'rules-unmet' });
    expect(await api.pull(number)).toMatchObject({ state: 'open' });
    await meet(number, sha);
    await expect.poll(merge).toEqual({ kind: 'accepted' });
  });

  test('those who can be asked for a review are, whoever else is named', async () => {
    const { number, author } = await propose('asking');
    await expect(api.requestReviewers(number, [author, 'nobody'])).rejects.toSatisfy(isPermanent);
    await api.requestReviewers(number, [author.toUpperCase(), 'nobody', site.owner]);
    expect((await repo.pulls()).at(-1)).toMatchObject({ reviewers: [site.owner] });
  });

  test('reads reviews and their comments', async () => {
    const { number } = await propose('reviewed');
    const comments = [{ path: 'reviewed', line: 1, body: 'Rename this.' }];
    await repo.review(number, { verdict: 'comment', body: 'Looking.', as: site.stranger });
    await repo.review(number, { verdict: 'request-changes', body: 'Not yet.', comments, as: site.owner });
    const reviews = await api.reviews(number);
    expect(reviews).toMatchObject([
      { author: site.stranger, state: 'other' },
      { author: site.owner, state: 'changes-requested', body: 'Not yet.' },
    ]);
    expect(await api.reviewComments(number, reviews[0]!.id)).toEqual([]);
    expect(await api.reviewComments(number, reviews[1]!.id)).toEqual(comments);
    await repo.review(number, { verdict: 'approve', as: site.owner });
    expect((await api.reviews(number)).at(-1)).toMatchObject({ state: 'approved' });
  });

  test('reads the latest of every status, past a page', async () => {
    const sha = await repo.commit('checked', { checked: 'yes' });
    expect(await api.checks(sha)).toEqual([]);
    await repo.setStatus(sha, { context: 'build', state: 'pending' });
    for (const index of upTo(overAPage)) await repo.setStatus(sha, { context: `shard ${index}`, state: 'success' });
    await repo.setStatus(sha, { context: 'build', state: 'error', description: 'It broke' });
    await api.setStatus(sha, { context: 'sluice', state: 'pending', description: 'long '.repeat(100) });
    const checks = await api.checks(sha);
    expect(checks).toHaveLength(overAPage + 2);
    expect(checks.filter(({ state }) => state !== 'success')).toMatchObject([
      { name: 'build', state: 'failure', detail: 'It broke', logId: null },
      { name: 'sluice', state: 'pending' },
    ]);
    expect(await api.checkLog(1)).toBeNull();
  });
});
