import { expect, onTestFinished, test } from 'vitest';
import { startGitea } from '../../support/gitea.ts';
import { BRANCH, world } from './fixture.ts';

test('on Gitea a token fetches and pushes, refusals are named, and the token stays off the disk', async () => {
  const forge = await startGitea();
  onTestFinished(() => forge.stop());
  const repo = await forge.createRepo({ private: true, defaultBranch: 'trunk' });
  const { mirror, inMirror } = world();
  const remote = { url: repo.cloneUrl, token: forge.token };
  const names = { base: 'trunk', branch: BRANCH };
  await expect(mirror.fetch({ ...remote, token: null }, names)).rejects.toMatchObject({ refused: true });
  await expect(mirror.fetch({ ...remote, token: 'wrong-token' }, names)).rejects.toMatchObject({ refused: true });

  const { base } = await mirror.fetch(remote, names);
  const head = inMirror(`git commit-tree -p ${base} -m Work ${base}^{tree}`);
  expect(await mirror.push(remote, head, BRANCH)).toBe('pushed');
  expect(await mirror.fetch(remote, names)).toMatchObject({ base, branch: head });

  await repo.protect('trunk', { approvals: 1 });
  await expect(mirror.push(remote, head, 'trunk')).rejects.toMatchObject({ refused: true });
  expect(inMirror(`grep -rlF -e ${forge.token} -e Authorization . || true`)).toBe('');
});
