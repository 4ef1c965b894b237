import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { spawnJob } from '../../../runner/daemon/spawn.ts';
import { Standby } from '../../../runner/daemon/standby.ts';

vi.mock('../../../runner/daemon/spawn.ts', { spy: true });

test('a job gets the waiting process, or a new one if that has died, and none is left waiting', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-standby-'));
  const started = () => vi.mocked(spawnJob).mock.results.map(({ value }) => value);
  const waiting = async (count: number) => (await expect.poll(started).toHaveLength(count), started().at(-1));
  onTestFinished(() => {
    for (const child of started()) child.kill('SIGKILL');
    rmSync(folder, { recursive: true });
  });
  const leave = new AbortController();
  const standby = new Standby(join(folder, 'standby'), [], leave.signal);

  standby.take(join(folder, 'first'));
  const second = await waiting(2);
  expect(standby.take(join(folder, 'second'))).toBe(second);

  const dead = await waiting(3);
  dead.kill('SIGKILL');
  await once(dead, 'close');
  expect(standby.take(join(folder, 'third')).connected).toBe(true);

  const last = await waiting(5);
  leave.abort();
  await once(last, 'close');
  expect(readdirSync(folder)).toEqual(['first', 'second', 'standby', 'third']);
  expect(second.connected).toBe(true);
});
