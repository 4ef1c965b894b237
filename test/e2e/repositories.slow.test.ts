import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readJournal } from '../../runner/job/journal.ts';
import { done, fixes, writes } from '../support/agents.ts';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { PATH, type User } from '../support/user.ts';
import { backlog, numbers, scene } from './scene.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

/** Runs scripts in the user's own clone. */
function cloneOf(user: User, repo: TestRepo) {
  const sh = (script: string) =>
    execFileSync('sh', ['-ec', script], { cwd: user.folder, env: { PATH, HOME: user.home }, encoding: 'utf8' });
  sh(`git clone -q ${repo.cloneUrl.replace('//', `//${forge.owner}:${forge.token}@`)} .
    git config user.name Owner; git config user.email owner@localhost`);
  return sh;
}

test('--sign signs every commit with an SSH key', async () => {
  const repo = await backlog(forge, 1);
  const { user, drain } = await scene(forge, (call) => `echo > a; git add a; git commit -qm One; ${fixes(call)}`);
  const key = join(user.home, 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  writeFileSync(`${key}.signers`, `* ${readFileSync(`${key}.pub`, 'utf8')}`);
  expect(numbers((await drain([repo], '--sign', 'ssh', '--signing-key', key)).json.done)).toEqual([1]);

  const { head } = (await user.sluice(['show', '1', '--json'])).json;
  expect(await repo.pulls()).toMatchObject([{ head }]);
  const sh = cloneOf(user, repo);
  expect(sh(`git -c gpg.ssh.allowedSignersFile=${key}.signers log --format=%G? main..${head}`)).toBe('G\nG\n');
});

test('a submodule that setup fetches can be used and stays as it was, among paths with spaces', async () => {
  const library = await forge.createRepo({ files: { 'lib.txt': 'from the library' } });
  const repo = await backlog(forge, 1, {
    files: { '.sluice.toml': `setup = "git submodule update --init"\nverify = "cat 'my docs/copy é.txt'"\n` },
  });
  const { user, drain } = await scene(
    forge,
    () => `${writes('my docs/new.txt', '')}; cp 'third party/lib/lib.txt' 'my docs/copy é.txt'; ${done()}`,
  );
  const sh = cloneOf(user, repo);
  sh(`git submodule -q add ../${library.name}.git 'third party/lib'; git commit -qm Library; git push -q 2>&1`);
  const flags = ['--state-dir', join(user.home, 'my state'), '--allow-host', new URL(forge.origin).host];
  expect(numbers((await drain([repo], ...flags)).json.done)).toEqual([1]);

  expect(sh('git fetch -q; git diff --name-only -z main origin/fix/issue-1-issue-1')).toBe(
    'my docs/copy é.txt\0my docs/new.txt\0',
  );
});

const peakMiB = (pid: number) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024;

test('an agent that prints 1 GB grows neither the runner nor its job, and is still heard', async () => {
  const repo = await backlog(forge, 1);
  const measured = Promise.withResolvers<void>();
  const flood = `yes ${'words '.repeat(20)} | head -c 500000000; head -c 500000000 /dev/zero | tr '\\0' x; echo`;
  const { user, agents, drainArgs } = await scene(forge, (call) =>
    call.nth === 1 ? `${flood}; echo | ${agents.command}` : measured.promise.then(() => fixes(call)),
  );
  const draining = user.start(drainArgs([repo]));
  await expect.poll(() => agents.calls, { timeout: 300_000 }).toHaveLength(2);
  const peaks = [draining.pid, readJournal(user.inRunners('jobs')[0]!)!.process.pid].map(peakMiB);
  measured.resolve();

  expect(numbers((await draining.ended).json.done)).toEqual([1]);
  expect(Math.max(...peaks), `peaks of ${peaks.join(' and ')} MiB`).toBeLessThan(350);
  expect(Math.max(...user.inRunners('logs').map((log) => statSync(log).size))).toBeLessThan(300 * 2 ** 20);
});
