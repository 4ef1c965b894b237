import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { endTree, identify, isAlive } from '../../../runner/system/processes.ts';
import { processesWith, uniqueSeconds } from './machine.ts';

async function start(script: string) {
  const child = spawn('sh', ['-c', script], { detached: true });
  onTestFinished(() => void child.kill('SIGKILL'));
  const line = String(await once(child.stdout, 'data'));
  return { child, line, identity: identify(child.pid!)! };
}

test('a process that only shares the pid is not alive, and is left alone', async () => {
  const { identity } = await start('echo; exec sleep 600');
  const earlier = { ...identity, started: 'at another time' };
  await endTree(earlier);
  expect([isAlive(earlier), isAlive(identity)]).toEqual([false, true]);
});

test('a zombie is not alive', async () => {
  const { line } = await start('sleep 0.1 & echo $!; exec sleep 600');
  await expect.poll(() => readFileSync(`/proc/${Number(line)}/stat`, 'utf8')).toContain(') Z ');
  expect(identify(Number(line))).toBeUndefined();
});

test('the root may handle SIGTERM, and a grandchild in its own session that ignores it is killed', async () => {
  const seconds = uniqueSeconds();
  const { child, identity } = await start(
    `trap 'exit 7' TERM; setsid sh -c "trap '' TERM; sleep ${seconds} & echo; wait" & wait`,
  );
  const exit = once(child, 'exit');
  await endTree(identity, 500);
  expect(await exit).toEqual([7, null]);
  expect(processesWith(seconds)).toEqual([]);
});
