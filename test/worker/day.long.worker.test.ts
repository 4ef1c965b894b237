// docs/performance.md quotes what this prints.
import { expect, test } from 'vitest';
import { MINUTE } from '../../src/protocol/duration.ts';
import { newRig } from '../simulation/rig.ts';
import { usual } from '../simulation/runner.ts';

test('a busy day stays under a quarter of the Free plan', async () => {
  const { rig } = await newRig(500, null);
  for (let n = 1; n < 20; n++) {
    const repo = rig.addRepo();
    for (let issue = 0; issue < 500; issue++) repo.open({ labels: [] });
  }
  for (const entry of rig.repos[0]!.entries.values()) entry.labels = [];
  await rig.addRunner();
  await rig.addRunner();
  for (const runner of rig.runners)
    runner.agent = (work) => (rig.now - (work.began ??= rig.now) < 15 * MINUTE ? null : usual(work));
  rig.now += 10 * MINUTE;
  const firstSync = await rig.costOf(() => rig.configure({ every: '5m' }));
  await rig.pass(1);

  const day = await rig.costOf(async () => {
    for (let minute = 0; minute < 1430; minute++) {
      if (minute % 28 === 0 && minute < 1400) rig.repos[(minute / 28) % 20]!.label(1 + minute / 28, ['headless']);
      for (const repo of rig.repos) for (const { head } of repo.pulls.values()) repo.report(head, 'success');
      // A busy runner sends six heartbeats a minute, two of them with output.
      for (const runner of rig.runners) {
        for (let beat = 1; beat < 6 && runner.jobs.length > 0; beat++)
          await runner.heartbeat(beat % 2 === 0 ? 'output' : undefined);
      }
      await rig.pass(1);
    }
  });
  const rescan = await rig.costOf(() => rig.pass(15, []));

  console.log({ firstSync, day, rescan });
  expect((await rig.scope()).states.done).toBe(50);
  // A message costs three queue operations, and a signal is a request to the Durable Object.
  expect(day.invocations + day.signals).toBeLessThan(100_000 / 4);
  expect(day.rowsRead).toBeLessThan(5_000_000 / 4);
  expect(day.rowsWritten).toBeLessThan(100_000 / 4);
  expect(day.messages * 3).toBeLessThan(10_000 / 4);
});
