import * as fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { CSV_HEADER, csvRows, laterPulls } from '../../../runner/cli/audit-csv.ts';
import { eventLine } from '../../../runner/cli/drain/progress.ts';
import { historyLines } from '../../../runner/cli/terminal/history.ts';
import { table } from '../../../runner/cli/terminal/table.ts';
import { printable } from '../../../src/protocol/display.ts';
import { printableJson } from '../../../runner/cli/terminal/text.ts';
import { ISSUE_COLUMNS, spendToday } from '../../../runner/cli/terminal/views.ts';
import { eventView, issueView, plainScreen, scopeView } from './views.ts';

const CODES = ['\x1b[2J', '\x1b]0;title\x07', '\x1b', '\x9b31m', '\r', '\b', '\x7f', '\u202e', '\u2066'];
const awkward = fc.string({
  unit: fc.constantFrom(...CODES, '\n', '|', '"', ' ', 'a', '漢', '👩‍💻', 'ש'),
  maxLength: 80,
});
const steers = (text: string) => CODES.some((code) => text.includes(code[0]));

test('escape codes go, and the words stay', () => {
  expect(printable('\x1b[31mred\x1b[0m\r\n\t👩‍💻 \u202eשלום\x1b]0;title\x07')).toBe('red\n\t👩‍💻 שלום');
});

test('no title or reason steers the terminal', async () => {
  await fc.assert(
    fc.property(awkward, (text) => {
      const [issue, event] = [issueView, eventView].map((view) => view({ title: text, reason: text }));
      const story = { issue, branch: text, head: null, gates: [], jobs: [], events: [event] };
      const lines = [...historyLines(story, plainScreen()), eventLine(event, plainScreen())];
      expect(lines.filter((line) => steers(line) || line.includes('\n'))).toEqual([]);
    }),
  );
});

test('JSON keeps the text whole and still steers nothing', async () => {
  await fc.assert(
    fc.property(awkward, (text) => {
      expect(JSON.parse(printableJson({ text }, 2))).toEqual({ text });
      expect(steers(printableJson({ text }, 2))).toBe(false);
    }),
  );
});

test('a table fits any terminal', async () => {
  await fc.assert(
    fc.property(awkward, awkward, fc.integer({ min: 10, max: 140 }), (title, reason, width) => {
      const lines = table([issueView({ title, reason })], Object.values(ISSUE_COLUMNS), plainScreen(width));
      expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(width);
    }),
  );
});

test('a table cuts its prose, and keeps wide characters aligned', () => {
  const { name, title, state } = ISSUE_COLUMNS;
  const issues = [issueView({ title: '漢字' }), issueView({ title: 'A rather long title' })];
  expect(table(issues, [name, title, state], plainScreen(30))).toEqual([
    'ISSUE       TITLE       STATE',
    'acme/api#7  漢字        queued',
    'acme/api#7  A rather …  queued',
  ]);
});

test('the CSV has 15 columns, and a title is one inert cell', () => {
  expect(CSV_HEADER + csvRows([eventView({ title: ' =SUM(1)|"x"\r\n\x1b[2Jend' })])).toBe(
    'date|run_id|issue|issue_title|issue_url|stage|decision|reasoning|subagent_type|model|prompt_template|pr_number|pr_url|ci_status|duration_s\n' +
      '1970-01-01T00:00:00.000Z|run|acme/api#7|"\'=SUM(1)|""x"" end"|https://github.com/acme/api/issues/7|work|done|Because.|claude||work|8|https://github.com/acme/api/pull/8||61\n',
  );
});

test('the CSV names a pull request on the exit that led to it, and on no other', async () => {
  const exit = (id, issueId) => eventView({ id, issueId, pr: null, prUrl: null });
  const [failed, done, other, parked] = [exit(1, 1), exit(2, 1), exit(3, 2), exit(5, 3)];
  const opened = (id, issueId) => eventView({ id, issueId, decision: null, pr: 8 });
  async function* pages() {
    yield [failed, done, other];
    yield [opened(4, 1), parked, { ...exit(6, 3), kind: 'retry', decision: null }, opened(7, 3)];
  }
  const rows = csvRows([failed, done, other, parked], await laterPulls(pages()))
    .trimEnd()
    .split('\n');
  expect(rows.map((row) => row.split('|')[11])).toEqual(['', '8', '', '']);
});

test.for([
  [{}, '$1.50 of $100.00 today'],
  [{ sharedUsd: 61.5 }, '$1.50 of the shared $100.00 today (and $60.00 by other scopes)'],
  [{ costIsEstimate: true }, '$1.50 (an estimate) of $100.00 today'],
  [{ usd: 0, costIsPartial: true }, 'an unknown amount of $100.00 today'],
] as const)('a day with %j reads %j', ([changes, words]) => {
  expect(spendToday(scopeView({ today: { ...scopeView().today, ...changes } }))).toBe(words);
});
