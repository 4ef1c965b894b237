import { expect, test } from 'vitest';
import { simulate } from './chaos.ts';
import { watchLog } from './rig.ts';

test('a seed keeps the promises, and gives the same run each time', async () => {
  const errors = watchLog();
  const run = await simulate(2);
  expect([...run.violations, ...errors]).toEqual([]);
  expect(run.jobs).toBeGreaterThan(3);
  expect(await simulate(2)).toEqual(run);
});
