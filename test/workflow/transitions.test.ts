// Holds the rules to the table of transitions, in both directions.
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { decide } from '../../src/workflow/decide.ts';
import { PHASES, TRANSITIONS } from '../../src/workflow/transitions.ts';
import { Turns, WORKFLOWS, World } from './world.ts';

const sequences = await fc.sample(Turns, { seed: 1, numRuns: 300 });
const worlds = WORKFLOWS.flatMap((settings) =>
  sequences.map((turns) => {
    const world = new World(settings);
    for (const turn of turns) world.play(turn);
    return world;
  }),
);
const log = worlds.flatMap((world) => world.log);
const rowsFor = (phase: string, kind: string) =>
  TRANSITIONS.filter(({ from, on }) => on === kind && from.includes(phase));

const anyOf = (key: (entry: (typeof log)[number]) => string) => [
  ...new Map(log.map((entry) => [key(entry), entry])).values(),
];

test('no phase has two rows for one event', () => {
  const pairs = TRANSITIONS.flatMap(({ from, on }) => from.map((phase) => `${phase} ${on}`));
  expect(pairs).toEqual([...new Set(pairs)]);
});

test.for(TRANSITIONS.map((row) => ({ ...row, name: `${row.on} in ${row.from.join(', ')}` })))(
  '$name leads only where the table says',
  ({ from, on, to }) => {
    const moves = log.filter(({ before, event }) => event.kind === on && from.includes(before.phase.name));
    const reached = moves
      .filter(({ before, decision }) => decision.state.phase.name !== before.phase.name)
      .map(({ decision }) => decision.state.phase.name);
    expect([...new Set(reached)].filter((name) => !to.includes(name))).toEqual([]);
    expect(reached.length > 0).toBe(to.length > 0);
  },
);

test('an event with no row for a phase changes nothing', () => {
  const { issue, settings } = new World({});
  const states = anyOf(({ before }) => before.phase.name).map(({ before }) => before);
  expect(states.map(({ phase }) => phase.name).toSorted()).toEqual(PHASES.toSorted());
  for (const state of states)
    for (const { event } of anyOf((entry) => entry.event.kind))
      if (rowsFor(state.phase.name, event.kind).length === 0)
        expect(decide(state, event, { issue, settings, now: 0 })).toEqual({ state, effects: [], exit: null });
});

test('a job never outlives its phase unnoticed', () => {
  for (const { before, event, decision } of log) {
    const left = before.phase.name !== decision.state.phase.name && !['started', 'finished'].includes(event.kind);
    const ending = { admitted: 'withdraw-job', running: 'stop-job' }[before.phase.name];
    if (left && ending) expect(decision.effects).toContainEqual({ kind: ending });
  }
});

test("the manual's diagram has every phase, and only moves that the table has", () => {
  const page = readFileSync(new URL('../../docs/architecture.md', import.meta.url), 'utf8').replaceAll(
    'merge_gate',
    'merge-gate',
  );
  const moves = [...page.matchAll(/^ +([\w-]+) --> ([\w-]+)/gm)].map(([, from, to]) => ({ from, to }));
  expect([...new Set(moves.flatMap(Object.values))].toSorted()).toEqual(PHASES.toSorted());
  expect(
    moves.filter(({ from, to }) => !TRANSITIONS.some((row) => row.from.includes(from) && row.to.includes(to))),
  ).toEqual([]);
});
