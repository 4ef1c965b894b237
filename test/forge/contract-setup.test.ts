import { type HostApi } from './host.ts';
import { describe, expect, test } from 'vitest';
import type { Forge } from '../../src/forge/forge.ts';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { FORGES, useForge } from './contract.ts';

describe.each(FORGES)('checking a repository on $name', ({ start }) => {
  let site: TestForge, repo: TestRepo, api: HostApi, open: (token: string) => Forge;
  useForge(start, (parts) => ({ site, repo, api, open } = parts));

  test("a branch comes with its head and rules, whatever its name; one that doesn't exist is null", async () => {
    const head = await repo.commit('release/1.x', { notes: '' });
    expect(await api.branch('release/1.x')).toEqual({ head, checks: [], approvals: 0, signedCommits: false });
    await repo.protect('release/1.x', { checks: ['build', 'lint'], approvals: 2 });
    expect(await api.branch('release/1.x')).toMatchObject({ checks: ['build', 'lint'], approvals: 2 });
    expect(await api.branch('release/2.x')).toBeNull();
  });

  test('a renamed default branch stays the default, and keeps its pull requests', async () => {
    const renamed = await site.createRepo();
    await renamed.commit('change', { notes: 'new' });
    const number = await renamed.openPull({ branch: 'change', title: 'Change' });
    await renamed.renameBranch('main', 'stable');
    const forge = open(site.token);
    expect(await forge.repository(renamed.owner, renamed.name)).toMatchObject({ defaultBranch: 'stable' });
    expect(await forge.repo(renamed).pull(number)).toMatchObject({ state: 'open', base: 'stable' });
    expect(Object.keys(await renamed.branches()).toSorted()).toEqual(['change', 'stable']);
    await renamed.commit('later', { notes: 'later' });
    expect(await renamed.file('README.md', 'later')).toBe(await renamed.file('README.md'));
  });

  test('a writer lacks nothing, and a reader lacks write access', async () => {
    expect(await api.lacks()).toEqual([]);
    expect(await open(site.tokenOf(site.stranger)).repo(repo).lacks()).toEqual(['write access']);
  });
});
