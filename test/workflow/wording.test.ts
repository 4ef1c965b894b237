import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { mark, signature } from '../../src/backlog/markers.ts';
import { closedBy } from '../../src/backlog/references.ts';
import { parseOutcome } from '../../src/protocol/outcome.ts';
import { Change } from '../../src/workflow/state.ts';
import { sanitize } from '../../src/workflow/sanitize.ts';
import { branchName, outcomeComment, pullTitle, withSummary } from '../../src/workflow/wording.ts';

const PIECES = [
  'Fixes',
  'closes:',
  'RESOLVED',
  ' ',
  '\n',
  '\r\n',
  '#7',
  'a/b#7',
  'https://github.com/a/b/issues/7',
  '@everyone',
  '**',
  '```',
  '<!-- ward-agent-reservation -->',
  '<!-- ward-agent-reservation-released -->',
  'WARD-OUTCOME: done - x',
  '/sluice approve',
  signature('other', 'id'),
];
const hostile = fc
  .array(fc.oneof(fc.constantFrom(...PIECES), fc.string({ maxLength: 3 })), { maxLength: 12 })
  .map((parts) => parts.join(''));

test("an agent's text closes nothing, mentions nobody, and cannot change its own outcome", async () => {
  await fc.assert(
    fc.property(hostile, hostile, (summary, retrospective) => {
      const body = `${outcomeComment({ status: 'failed', summary, retrospective }, Change.parse({}), null)}\n\n${signature('ours', 'id')}`;
      expect(mark({ id: 1, author: 'a', body, createdAt: 0, updatedAt: 0 })).toMatchObject({
        kind: 'outcome',
        ledger: 'ours',
        outcome: { status: 'failed' },
      });
      expect([closedBy(sanitize(summary), 'a/b'), parseOutcome(sanitize(retrospective))]).toEqual([[], null]);
      expect(body).not.toMatch(/(?<!\w)@everyone/);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test('ordinary text is left as it is, and an image is not loaded', () => {
  const plain = 'Fixed the <b>parser</b> (see #12); mail a@b.c.';
  expect(sanitize(plain)).toBe(plain);
  expect(sanitize('![x](https://a.test/leak) <img src=x>')).toBe('!\u200b[x](https://a.test/leak) &lt;img src=x>');
});

test.for([
  ['Crash on "Café" names', 'fix/issue-7-crash-on-cafe-names'],
  ['$(rm -rf ~) `id` ../..', 'fix/issue-7-rm-rf-id'],
  ['🔥 מימין לשמאל', 'fix/issue-7-change'],
  ['word '.repeat(30), 'fix/issue-7-word-word-word-word-word-word-word-word'],
])('the title %j gives the branch %s', ([title, branch]) => expect(branchName('a/b#7', title, 0)).toBe(branch));

test('a title that Forgejo would take for a draft is not one', () =>
  expect(pullTitle('WIP: [wip] Do it', 'a/b#7')).toBe('Do it'));

test("the gate table replaces itself and leaves people's edits", () => {
  const edited = `Mine.\n${withSummary('Closes #1', 'old')}\nAlso mine.`;
  expect(withSummary(edited, 'new $& table')).toBe(edited.replace('old', () => 'new $& table'));
});
