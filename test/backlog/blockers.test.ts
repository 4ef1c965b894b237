import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { blockersIn } from '../../src/backlog/blockers.ts';

const HOME = { repo: 'acme/api', number: 100, roots: ['https://github.com'] };

/** A number for an issue of the same repository, a key for another's, and `?…` for what cannot be looked up. */
const read = (body: string) =>
  blockersIn(body, HOME).map((each) =>
    each.kind === 'issue' ? (each.repo ? `${each.repo}#${each.number}` : each.number) : `?${each.text}`,
  );

test.for([
  ['Blocked by #4', [4]],
  ['Intro\r\n- [ ] **Depends on:** #4, #5 and #6\r\nblocked by #4', [4, 5, 6]],
  ['**Blocked** by #4 #5 & #6', [4, 5, 6]],
  ['Depends-On: #4,\n#5', [4, 5]],
  ['> [!WARNING]\n> ⛔ Blocked on PR #4', [4]],
  ['Add the page. This issue is currently blocked by #4. It follows #2.', [4]],
  ['Parent: #1 · Blocked by: #4 · Blocks: #7', [4]],
  ['Blocked by the migration in #4', [4]],
  ['Depends on #4 (the API, see #9) and #5 (the page)', [4, 5]],
  ['Depends on #4, blocks #7, #8', [4]],
  ['Requires #4\nNeeds #5\nWaiting for issue 6\nPrerequisite: #7\nBlocker: !8', [4, 5, 6, 7, 8]],
  ['Status: blocked by #4', [4]],
  ['Blocked by ~~#4~~ <del>#6</del> #5', [5]],
  ['Blocked by ~#4~, ~~https://github.com/acme/api/issues/6~~, **https://github.com/acme/api/issues/5**', [5]],
  ['We are blocked by #4. This PR depends on #5. It cannot start until #6 is merged.', [4, 5, 6]],
  ['blocked_by: #4\ndepends_on: [#5, #6]', [4, 5, 6]],
  ['Depends on #4-#6, #8/#9', [4, 5, 6, 8, 9]],
  ['Blocked by #100, #4', [4]],
] as const)('the line %j names %j', ([body, found]) => expect(read(body)).toEqual(found));

test.for([
  ['## Blocked by\n\n- #4\n- #5\n\n## Notes\n\n- #6', [4, 5]],
  ['## Blocked by\r\n\r\n* [ ] #4 Add the table for #9\r\n* [x] The API (#5)\r\n', [4, 5]],
  ['Depends on:\n- #4\n- #5\n\nAlso of interest:\n- #6', [4, 5]],
  ['**Depends on the following issues:**\n\n1. #4\n2. #5\n\nLater.\n\n- #6', [4, 5]],
  ['Blocked by:\n#4\n#5', [4, 5]],
  ['Blocked by\n---\n#4', [4]],
  ['- Depends on:\n  - #4\n  - #5\n- #6', [4, 5]],
  ['### Blocked by\n\n#4, #5\n\n### Anything else?\n\n#6', [4, 5]],
  ['### Blocked by (optional)\n\n4, 5', [4, 5]],
  ['## 🔗 Dependencies\n\n- #4\n- Blocks #7\n- Related: #8\n- #5\n\nFound while testing #9', [4, 5]],
  ['## Dependencies\n\n**Blocked by:**\n- #4\n\n**Blocks:**\n- #7', [4]],
  ['## Dependencies\n\n- Blocks:\n  - #7\n- #4', [4]],
  ['## Prerequisites\n### Server\n- #4\n### Blocks\n- #7', [4]],
  ['## Blocked by\n- #4\n\n---\n#9 is the epic', [4]],
  ['## Blocked by\n- Login does not work #4\n- No crash, which is odd (#5)\n- See #8\n- This blocks #9', [4, 5]],
  ['## Blocked by\n- #4, #5: add login, fix #9 and #10\n- ABC-1 Like #6\n- ABC-2', [4, 5, 6, '?ABC-2']],
  ['## Blocked by\n- #4 and ABC-3', [4, '?ABC-3']],
  ['## Blocked by #4', [4]],
  ['<details><summary>Blocked by</summary>\n\n- #4\n\n</details>', [4]],
  ['## Blocked by\n\n| Issue | Why |\n| - | - |\n| #4 | like #9 |\n| #5 | |', [4, 5]],
  ['| | |\n| - | - |\n| Epic | #1 |\n| **Blocked by** | #4, #5 |', [4, 5]],
  ['| Size | Depends on | Epic |\n| - | - | - |\n| S | #4<br>#5 | #1 |', [4, 5]],
  ['| Blocked by | Why |\n| - | - |\n| #4 | a |\n| #5 | b |', [4, 5]],
] as const)('the section %j names %j', ([body, found]) => expect(read(body)).toEqual(found));

test.for([
  ['GH-2', [2]],
  ['ACME/api#2', [2]],
  ['acme/web.js#2', ['acme/web.js#2']],
  ['web#2 and PR#3', ['acme/web#2', 3]],
  ['https://github.com/acme/api/issues/2.', [2]],
  ['<https://www.github.com/acme/api/pull/2/files#diff-1>', [2]],
  ['https://github.com/other/_lib_/pulls/2#issuecomment-3', ['other/_lib_#2']],
  ['[the new table, and more](https://github.com/acme/web/issues/2)', ['acme/web#2']],
  ['[#2](https://github.com/acme/web/issues/2)', ['acme/web#2']],
  ['[it][1]\n\n[1]: https://github.com/acme/api/issues/2', [2]],
  ['[it](../issues/2), [that](/acme/web/issues/3)', [2, 'acme/web#3']],
  ['<a href="https://github.com/acme/web/issues/2">#2</a>', ['acme/web#2']],
  ['ABC-12, #2', ['?ABC-12', 2]],
  ['[ABC-12](https://acme.example/browse/ABC-12)', ['?https://acme.example/browse/ABC-12']],
  ['https://forge.example/acme/api/issues/2', ['?https://forge.example/acme/api/issues/2']],
  ['https://github.com@forge.example/a/b/issues/2', ['?https://github.com@forge.example/a/b/issues/2']],
  ['https://github.com/acme/../issues/2', ['?https://github.com/acme/../issues/2']],
  ['#99999999999999999999', ['?#99999999999999999999']],
] as const)('a blocker may be written as %s', ([written, found]) =>
  expect(read(`Depends on ${written}`)).toEqual(found),
);

test.for([
  'This is not blocked by #4',
  'No longer blocked by #4',
  'The colour depends on #4 in the palette.',
  'Depends on how we feel about #4',
  'It depends on the browser, as #4 showed.',
  'Depends on UTF-8 and SHA-256',
  'Requires GPT-4\nRequires C#9',
  'Blocked by CORS, see #4',
  'Blocks #4\nBlocking: #5',
  'Blockers: 0',
  '<!--\nBlocked by #1\n-->\n```\nBlocked by #2\n```',
  '~~~\nBlocked by #2\n~~~\n\n    Blocked by #3\n\n`Blocked by #4`\n\nBlocked by `#5`',
  '<pre>\nBlocked by #2\n</pre>',
  '~~Blocked by #4~~',
  '### Blocked by\n\n_No response_\n\n### Related\n\n#4',
  '### Blocked by\n\nNone - can start now, unlike #4',
  '### Blocked by\n\nN/A (#4 was dropped)',
  '## Blocked by\n<!-- such as #4 -->\n\n## Notes\n#5',
  'Blocked by: none\n- #4',
  '## Dependencies\n\nIt uses the parser from #4.\n\n- https://www.npmjs.com/package/zod',
  '### Prerequisites\n\n- [x] I have searched the issues, and found only #4',
  '- [ ] #5 (blocked by #4)',
  '| Task | Depends on |\n| - | - |\n| #5 | #4 |\n| #6 | #5 |',
])('%j names no blocker', (body) => expect(read(body)).toEqual([]));

test('a ticked box is noted', () => {
  const found = blockersIn('Blocked by:\n- [x] ABC-1\n- [ ] ABC-2\n\n* [X] Depends on #4', HOME);
  expect(found.map(({ ticked }) => ticked)).toEqual([true, false, true]);
});

test('any list of blockers is read back, whatever paragraph follows', async () => {
  const lists = fc.uniqueArray(fc.integer({ min: 101, max: 1e6 }), { minLength: 1, maxLength: 60 });
  await fc.assert(
    fc.property(lists, fc.string(), (numbers, rest) => {
      expect(read(`Blocked by ${numbers.map((n) => `#${n}`).join(', ')}\n\n${rest}`)).toEqual(numbers);
    }),
  );
});

test('a blocker beyond what is read of a huge body is not passed over', () => {
  const log = `\`\`\`\n${'it depends on a line\n'.repeat(100_000)}\`\`\`\n`;
  expect(blockersIn(`${log}Blocked by #4`, HOME)).toMatchObject([{ kind: 'too-long' }]);
  expect(read(`Blocked by #4\n${log}`)).toEqual([4]);
});

test.for([
  '[',
  '> ',
  '- ',
  '*a ',
  '<!--',
  '<a ',
  '`',
  ' ',
  '(',
  'a',
  'a/',
  'a.',
  '#1 ',
  'http://',
  'this ',
  '. it needs a',
  '|a\n|-\n',
])('a body full of %j is read in good time', { timeout: 5000 }, (piece) => {
  const filler = piece.repeat(60_000 / piece.length);
  for (const body of [
    `Blocked by #4\n\n${filler}x`,
    `Blocked by #4 ${filler}x`,
    `Blocked by #4\n\nBlocked by ${filler}x`,
  ])
    expect(read(body)).toContain(4);
});
