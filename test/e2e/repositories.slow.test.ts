import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readJournal } from '../../runner/job/journal.ts';
import { fixes } from '../support/agents.ts';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { backlog, cloneOf, numbers, scene } from './scene.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

test('--sign signs every commit with an SSH key', async () => {
  const repo = await backlog(forge, 1);
  const { user, drain } = await scene(forge, (call) => `echo > a; git add a; git commit -qm One; ${fixes(call)}`);
  const key = join(user.home, 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  writeFileSync(`${key}.signers`, `* ${readFileSync(`${key}.pub`, 'utf8')}`);
  expect(numbers((await drain([repo], '--sign', 'ssh', '--signing-key', key)).json.done)).toEqual([1]);

  const { head } = (await user.sluice(['show', '1', '--json'])).json;
  expect(await repo.pulls()).toMatchObject([{ head }]);
  const sh = cloneOf(forge, user, repo);
  expect(sh(`git -c gpg.ssh.allowedSignersFile=${key}.signers log --format=%G? main..${head}`)).toBe('G\nG');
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
