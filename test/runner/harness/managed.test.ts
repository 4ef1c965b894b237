import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { DONE } from '../../support/model.ts';
import { harnessJob, outcome } from './fixture.ts';

const mode = 'managed';

test('an agent that never gives an outcome is asked twice more', async () => {
  const { run, model } = await harnessJob('claude', [{ say: 'All good.' }]);
  expect((await run({ mode })).ending).toEqual({ kind: 'outcome', outcome: null });
  expect(model.calls()).toHaveLength(3);
});

test('the same failure three times is no progress, whatever its timings', async () => {
  const attempt = [{ run: 'true' }, { say: DONE }];
  const { run, change } = await harnessJob('claude', [...attempt, ...attempt, ...attempt, ...attempt]);
  let checks = 0;
  const check = async () => ({ ok: false, problem: `1 test failed in ${++checks}ms` });
  const { ending, record } = await run({ mode, expects: { ...change, check } });
  expect([ending, checks]).toEqual([{ kind: 'bound', bound: 'progress' }, 3]);
  expect(record.terminalReason).toContain('1 test failed');
});

test('failures that change are progress, and a slow check is not silence', async () => {
  const attempt = [{ run: 'true' }, { say: DONE }];
  const { run, change } = await harnessJob('claude', [...attempt, ...attempt, ...attempt, ...attempt]);
  let failing = 4;
  const check = async () => (--failing ? { ok: false, problem: `${failing} failed` } : sleep(3100, { ok: true }));
  const { ending } = await run({ mode, expects: { ...change, check }, limits: { silenceMs: 3000 } });
  expect(ending).toMatchObject(outcome('done'));
});
