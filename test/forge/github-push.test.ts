import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { startGitHub } from '../support/github/index.ts';

const WORKFLOW = '.github/workflows/ci.yml';
const REFUSAL = /\[remote rejected\].*\(refusing to allow .* `.github\/workflows\/ci.yml` without `workflow` scope\)/;

test('without the workflows permission, the stand-in takes only workflows that it already has', async () => {
  const github = await startGitHub();
  const dir = await mkdtemp(join(tmpdir(), 'sluice-push-'));
  onTestFinished(() => github.stop().then(() => rm(dir, { recursive: true })));
  const repo = await github.createRepo({ files: { [WORKFLOW]: 'one' }, workflowsPermission: false });
  const header = `http.extraHeader=Authorization: Basic ${btoa(`x:${github.token}`)}`;
  const settings = [header, 'user.name=Test', 'user.email=test@example.com'].flatMap((each) => ['-c', each]);
  const git = (...args: string[]) => promisify(execFile)('git', [...settings, ...args], { cwd: dir });
  const push = (branch: string) => git('push', 'origin', `HEAD:refs/heads/${branch}`);

  await git('clone', repo.cloneUrl, '.');
  await push('early');
  await repo.commit('main', { [WORKFLOW]: 'two' });
  await git('commit', '--allow-empty', '-m', 'Work');
  await expect(push('behind')).rejects.toThrow(REFUSAL);
  await push('early');

  await git('pull', '--no-rebase', '--no-edit');
  await push('behind');
  await push('early');

  await writeFile(join(dir, WORKFLOW), 'three');
  await git('commit', '-am', 'Change the workflow');
  await expect(push('early')).rejects.toThrow(REFUSAL);
  await git('push', 'origin', ':behind');
  expect(Object.keys(await repo.branches())).toEqual(['early', 'main']);
});
