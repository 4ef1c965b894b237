import { expect, test } from 'vitest';
import { formatCost, printable } from '../../src/protocol/display.ts';
import { isWebAddress } from '../../src/dashboard/format.ts';
import { budgetOf } from '../../src/dashboard/overview.ts';
import { axisTop, series } from '../../src/dashboard/series.ts';

const NOW = Date.parse('2026-03-30T08:00Z');
const row = (scope: string, day: string, backlog: number) => ({ scope, day, backlog, usd: 2, done: 1, tokens: 0 });

test("a scope's backlog carries over the days on which it has no row", () => {
  const days = series([row('a', '2026-03-28', 10), row('b', '2026-03-28', 5), row('b', '2026-03-30', 4)], NOW);
  expect(days.slice(-3)).toMatchObject([
    { day: '2026-03-28', backlog: 15, costUsd: 4, done: 2 },
    { day: '2026-03-29', backlog: 15, costUsd: 0, done: 0 },
    { day: '2026-03-30', backlog: 14, costUsd: 2, done: 1 },
  ]);
});

test('a chart covers its history, and at least two weeks', () => {
  const lengths = [[], [row('a', '2026-03-30', 1)], [row('a', '2026-03-01', 1)]].map(
    (rows) => series(rows, NOW).length,
  );
  expect(lengths).toEqual([14, 14, 30]);
});

test('an axis ends on a round number', () => {
  expect([0, 0.4, 3, 9, 23.48, 65, 10_001].map(axisTop)).toEqual([2, 2, 4, 10, 30, 80, 12_000]);
});

test('escape codes, controls and changes of direction are dropped', () => {
  expect(printable('\x1b[31ma\x1b[0m\x1b]0;title\x07\u202eb\0\r\n\tc')).toBe('ab\n\tc');
});

test('only http(s) addresses are linked', () => {
  const urls = ['https://a.test', 'HTTP://a.test', 'javascript:alert(1)//https://', 'data:text/html,', '//a.test'];
  expect(urls.filter(isWebAddress)).toEqual(urls.slice(0, 2));
});

test('the shared budget counts once, less what scopes that are not shown have drawn', () => {
  const scope = (usd: number, budgetUsd: number, sharedUsd: number | null) => ({
    today: { usd, budgetUsd, sharedUsd },
  });
  expect(budgetOf([scope(10, 100, 30), scope(20, 100, 30), scope(5, 40, null)])).toBe(140);
  expect(budgetOf([scope(10, 100, 30)])).toBe(80);
});

test.for([
  [0, false, false, '$0.00'],
  [0, false, true, 'unknown'],
  [2, false, true, 'at least $2.00'],
  [2, true, false, '$2.00 (an estimate)'],
] as const)('$%d, estimated: %s, partial: %s, reads %j', ([costUsd, costIsEstimate, costIsPartial, words]) => {
  expect(formatCost({ costUsd, costIsEstimate, costIsPartial })).toBe(words);
});
