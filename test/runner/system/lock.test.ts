import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { tryLock } from '../../../runner/system/lock.ts';

function scratchLock() {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-lock-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, 'not yet made', 'lock');
}

/** A process that tries the lock, drops the releaser, starts a child of its own, and stays. */
async function contender(path) {
  const script = `
    import { spawn } from 'node:child_process';
    import { tryLock } from ${JSON.stringify(new URL('../../../runner/system/lock.ts', import.meta.url))};
    const won = tryLock(process.argv[1]) !== null;
    gc();
    spawn('/bin/sleep', ['600']).on('spawn', () => console.log(won));`;
  const child = spawn(process.execPath, ['--expose-gc', '--input-type=module', '-e', script, path], {
    env: {},
    detached: true,
  });
  onTestFinished(() => void process.kill(-child.pid, 'SIGKILL'));
  const [said] = await once(child.stdout, 'data');
  return { child, won: JSON.parse(said) };
}

test('a lock has one holder until it is released, and releasing twice frees nobody else’s', async () => {
  const path = scratchLock();
  const release = tryLock(path);
  expect(tryLock(path)).toBeNull();
  expect((await contender(path)).won).toBe(false);

  release();
  const again = tryLock(path);
  release();
  expect(tryLock(path)).toBeNull();
  again();
});

test('of processes that try at once, exactly one wins', async () => {
  const path = scratchLock();
  const all = await Promise.all([1, 2, 3, 4].map(() => contender(path)));
  expect(all.filter(({ won }) => won)).toHaveLength(1);
});

test('kill -9 frees the lock, although the holder’s child lives on', async () => {
  const path = scratchLock();
  const { child } = await contender(path);
  expect(tryLock(path)).toBeNull();

  child.kill('SIGKILL');
  await once(child, 'exit');
  const release = tryLock(path);
  expect(release).not.toBeNull();
  release();
});
