import { env } from 'cloudflare:workers';
import { expect, test } from 'vitest';
import { simulate } from './chaos.ts';
import { watchLog } from './rig.ts';

// SEEDS=17 repeats one run, and SEEDS=1-10000 is the long one.
const [first, last = first] = env.SEEDS.split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, at) => first + at);

test.for(seeds)('the promises hold under the faults of seed %i', async (seed) => {
  const errors = watchLog();
  const { violations } = await simulate(seed);
  expect([...violations, ...errors]).toEqual([]);
});

test.for([
  ['lease check', 'Two leases started the same job|An accepted result is not the one on record'],
  ['outbox look-up', 'A comment or pull request was made twice'],
  ['SHA check', 'A head was merged without its gates and green CI'],
] as const)('without the %s the simulation fails', async ([sabotage, broken]) => {
  watchLog();
  let found = '';
  for (let seed = 1; seed <= 30 && !new RegExp(broken).test(found); seed++)
    found = (await simulate(seed, sabotage)).violations.join();
  expect(found).toMatch(new RegExp(broken));
});
