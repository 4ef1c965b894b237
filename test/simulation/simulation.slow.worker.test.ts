import { expect, test } from 'vitest';
import { simulate } from './chaos.ts';
import { watchLog } from './rig.ts';

test('the runs reach resumed goals, approved commits, triage and merges', async () => {
  watchLog();
  const missing = new Set(['resumedGoals', 'published', 'triaged', 'merged']);
  for (let seed = 1; seed <= 30 && missing.size > 0; seed++)
    for (const [what, count] of Object.entries(await simulate(seed))) if (count > 0) missing.delete(what);
  expect([...missing]).toEqual([]);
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
