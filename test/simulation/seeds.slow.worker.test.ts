import { env } from 'cloudflare:workers';
import { expect, test } from 'vitest';
import { simulate } from './chaos.ts';
import { watchLog } from './rig.ts';

// vitest.config.ts shares out the seeds, so that each core has a ledger of its own.
test.for(env.SEEDS)('the promises hold under the faults of seed %i', async (seed) => {
  const errors = watchLog();
  const { violations } = await simulate(seed);
  expect([...violations, ...errors]).toEqual([]);
});
