import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { laneOf, tierOf } from '../../src/backlog/lanes.ts';
import { mark, signature } from '../../src/backlog/markers.ts';
import { closedBy } from '../../src/backlog/references.ts';
import { ScopeSettings } from '../../src/protocol/settings.ts';

const settings = (more = {}) => ScopeSettings.parse({ repos: ['a/b'], ...more });

test.for([
  [['Headless'], 'headless'],
  [['autonomy/headless'], 'headless'],
  [[' Mode: headless '], 'headless'],
  [['area/headless'], 'untriaged'],
  [['headless', 'autonomy/live-collab'], 'interactive'],
  [['headless', 'interactive', 'role/human'], 'consult'],
  [['headless', 'harness-needs-triage'], 'consult'],
] as const)('%j is the %s lane', ([labels, lane]) => expect(laneOf([...labels], settings())).toBe(lane));

test('the config can remap labels, and the most urgent tier wins', () => {
  const remapped = settings({ labels: { headless: ['agent ready'], P0: ['urgent'] } });
  expect([laneOf(['Agent Ready'], remapped), laneOf(['headless'], remapped)]).toEqual(['headless', 'untriaged']);
  expect([tierOf(['P3', 'priority/p1'], {}), tierOf(['P2', 'urgent'], remapped.labels), tierOf(['P10'], {})]).toEqual([
    'P1',
    'P0',
    null,
  ]);
});

test.for([
  ['Fixes #1, closes: #2 and RESOLVED a/B#3', [1, 2, 3]],
  ['Closes https://github.com/a/b/issues/4', [4]],
  ['Fixes other/repo#1, see #2, prefixes #3, `fixes #4`', []],
] as const)('what %j closes', ([text, numbers]) => expect(closedBy(text, 'a/b')).toEqual(numbers));

test('any list of closed issues is read back, whatever text follows', async () => {
  await fc.assert(
    fc.property(
      fc.uniqueArray(fc.integer({ min: 1, max: 1e6 }), { minLength: 1, maxLength: 20 }),
      fc.string(),
      (numbers, rest) => {
        expect(closedBy(`${numbers.map((n) => `fixes #${n}`).join(' ')}\n${rest}`, 'a/b')).toEqual(numbers);
      },
    ),
  );
});

test.for([
  [
    '/sluice retry --fresh: use green\r\nand blue',
    { kind: 'command', command: { kind: 'retry', fresh: true, guidance: 'use green\r\nand blue' } },
  ],
  ['  /Sluice APPROVE', { kind: 'command', command: { kind: 'approve' } }],
  ['Should I /sluice approve this?', { kind: 'prose' }],
  [`/sluice approve\n\n${signature('ledger', 'id')}`, { kind: 'notice', ledger: 'ledger' }],
  [`> WARD-OUTCOME: done - x\n> ${signature('ledger', 'id')}\n\nIt is not done.`, { kind: 'prose', ledger: null }],
  ['What does `<!-- ward-agent-reservation -->` mean?', { kind: 'prose' }],
] as const)('the comment %j', ([body, meaning]) =>
  expect(mark({ id: 1, author: 'a', body, createdAt: 0, updatedAt: 0 })).toMatchObject(meaning),
);
