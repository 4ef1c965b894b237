import { expect, test } from 'vitest';
import { idleTick } from '../simulation/idle.ts';

test('an idle tick costs the same at 100 and at 100,000 issues', async () => {
  expect(await idleTick(100_000)).toEqual(await idleTick(100));
});
