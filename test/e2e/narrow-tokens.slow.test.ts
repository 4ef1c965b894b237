// Tokens that may not call `GET /user`.
import { expect, onTestFinished, test } from 'vitest';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { startGitea, type TestGitea } from '../support/gitea.ts';
import { startGitHub, type TestGitHub } from '../support/github/index.ts';
import { backlog, outcomesOn, scene } from './scene.ts';

async function repositoryToken(gitea: TestGitea) {
  const wanted = { name: 'narrow', scopes: ['write:repository', 'write:issue'] };
  const { sha1 } = await gitea.api<{ sha1: string }>('POST', `/users/${gitea.writer}/tokens`, wanted, gitea.writer);
  return { FORGEJO_TOKEN: sha1 };
}

const actionsToken = async (github: TestGitHub, repo: TestRepo) => ({ GITHUB_TOKEN: github.actionsToken(repo) });

test.each([
  ['a Gitea token for repositories and issues alone', startGitea, repositoryToken, 'writer'],
  ['the token of GitHub Actions', startGitHub, actionsToken, 'github-actions[bot]'],
])('%s works once an owner is trusted', async (_, start, tokenFor, author) => {
  const forge: TestForge = await start();
  onTestFinished(() => forge.stop());
  const repo = await backlog(forge, 1);
  const { user, agents, target, drain } = await scene({ ...forge, env: await tokenFor(forge, repo) });
  expect((await drain([repo])).stderr).toMatch(/may not ask whose it is.*trusted_owners/s);

  const trust = ['--trust', forge.owner];
  const { json } = await user.sluice(['doctor', ...target([repo]), ...agents.flags, ...trust, '--json']);
  expect(json.checks).toContainEqual({
    check: `${repo.fullName} access`,
    result: 'ok',
    detail: expect.stringMatching(/^\S.* has write access$/),
  });

  expect((await drain([repo], ...trust)).json.done).toHaveLength(1);
  expect([await repo.pulls(), await outcomesOn(repo, 1)]).toMatchObject([
    [{ author }],
    [expect.stringContaining('done')],
  ]);
});
