import { expect, test } from 'vitest';
import { idleTick } from '../simulation/idle.ts';

test('an idle tick that refreshes reads and writes the same rows at 100 and at 2,000 issues', async () => {
  const small = await idleTick(100);
  expect(await idleTick(2000)).toEqual(small);
  expect(small).toEqual({ invocations: 2, messages: 1, signals: 0, rowsRead: 313, rowsWritten: 3 });
});
