import { existsSync, rmSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { VERSION } from '../../runner/system/assets.ts';
import { backlog, numbers } from '../e2e/scene.ts';
import { startAgents } from '../support/agents.ts';
import { startGitea } from '../support/gitea.ts';
import { newUser } from '../support/user.ts';
import { installFromGit, installFromTarball } from './install.ts';

test.each([
  ['a tarball', installFromTarball],
  ['a git URL', installFromGit],
])('installed from %s, it drains a repository without its source', async (_from, install) => {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-package-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const { sluice, root } = await install(folder);
  rmSync(join(folder, 'source'), { recursive: true });
  expect(existsSync(join(root, 'wrangler.toml')), 'deploy needs wrangler.toml').toBe(true);

  const forge = await startGitea();
  onTestFinished(() => forge.stop());
  const repo = await backlog(forge, 2);
  const [user, agents] = [newUser(forge.env, sluice), await startAgents()];
  onTestFinished(() => user.close().finally(() => agents.close()));

  expect(await user.sluice(['--version'])).toMatchObject({ code: 0, stdout: `${VERSION}\n`, stderr: '' });
  const { code, json, stderr } = await user.sluice(['drain', '--repo', repo.url, ...agents.flags, '--json']);
  expect([code, numbers(json.done)], stderr).toEqual([0, [1, 2]]);
  expect(await repo.pulls()).toHaveLength(2);
});
