// The state machine alone, under random verdicts, pushes, CI results, commands and timeouts. Every run has a seed
// of its own, and `npm run test:long` takes many more.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { explain } from '../../src/protocol/reasons.ts';
import { MOST_JOBS } from '../../src/workflow/dispatch.ts';
import { isSettled, reasonOf, wakeAt } from '../../src/workflow/selectors.ts';
import { CALM, Turns, WORKFLOWS, World } from './world.ts';

const RUNS = Number(process.env.RUNS ?? 400);

test.for(WORKFLOWS)('the promises hold with %j', async (settings) => {
  const reached = new Set<string>();
  await fc.assert(
    fc.property(Turns, (turns) => {
      const world = new World(settings);
      const atRest = ({ phase }) =>
        !world.busy && (isSettled(phase) || (phase.name === 'held' && phase.state === 'skipped'));
      for (let at = 0; at < turns.length + 2 || !atRest(world.state); at++) {
        if (at > turns.length + 10 * MOST_JOBS) throw new Error('It never comes to an end');
        world.play(turns[at] ?? CALM);
        const { phase } = world.state;
        const awaited =
          isSettled(phase) || world.busy || ['queued', 'held'].includes(phase.name) || wakeAt(world.state) !== null;
        if (!awaited) throw new Error(`Nothing will move it on from ${phase.name}`);
        if (!explain(reasonOf(phase), 'a/b#1').reason) throw new Error(`${phase.name} has no reason`);
        if (world.jobsSinceRetry > MOST_JOBS) throw new Error('It ran more jobs than its bound');
      }

      const { merges, unapproved, leaked, owed, state } = world;
      expect(merges).toEqual(merges.map(() => ({ approved: true, ci: 'success', owedGuidance: 0 })));
      expect(settings.merge ? [] : merges).toEqual([]);
      expect({ unapproved, leaked }).toEqual({ unapproved: [], leaked: [] });
      // Guidance may wait on an issue that is set aside, but not on one that counts as finished.
      if (state.phase.name === 'ready') expect([...owed]).toEqual([]);
      for (const { decision } of world.log) reached.add(decision.state.phase.state ?? decision.state.phase.name);
      if (merges.length > 0) reached.add('merged');
    }),
    // Shrinking a sequence of this length takes minutes.
    { seed: 1, numRuns: RUNS, endOnFailure: true },
  );
  expect([...reached]).toEqual(expect.arrayContaining([settings.merge ? 'merged' : 'ready', 'blocked', 'quarantined']));
});

function playUntil(world: World, reached: (phase) => boolean) {
  for (let turn = 0; !reached(world.state.phase); turn++) {
    if (turn > 100) throw new Error(`It stays at ${world.state.phase.name}`);
    world.play(CALM);
  }
}

test('guidance for a parked gate is not lost when more guidance follows it', () => {
  const world = new World({ workflow: 'gated' });
  playUntil(world, (phase) => phase.task?.stage === 'review');
  for (const person of ['cancel', 'guide', 'guide']) world.play({ ...CALM, person, stalls: true });
  expect(world.owed.size).toBe(2);
  playUntil(world, (phase) => phase.name === 'ready');
  expect([...world.owed]).toEqual([]);
});

test('a check that runs again while the merge is in the outbox withdraws the merge', () => {
  const world = new World({ workflow: 'gated', merge: 'auto' });
  playUntil(world, (phase) => phase.name === 'merge-gate');
  while (world.state.phase.name === 'merge-gate') world.play({ ...CALM, stalls: true });
  expect(world.state.phase.name).toBe('merging');
  world.play({ ...CALM, ci: 'pending' });
  expect([world.state.phase.name, world.merges]).toEqual(['merge-gate', []]);
});
