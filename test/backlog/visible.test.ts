import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { visibleText } from '../../src/backlog/visible.ts';

const seen = (text: string, trusted = false) => visibleText(text, { trusted });
const asTags = (text: string) => text.replace(/./g, (letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0)));

test.for([
  ['a <!-- secret --> b', 'a  b'],
  ['a\r\n\r\n<!--\r\nsecret\r\n\r\nsecret\r\n-->\r\nb', 'a\n\n\nb'],
  ['> - a <!-- secret\n>   secret --> b', '> - a  b'],
  ['# a <!-- secret -->', '# a '],
  ['`<!-- x -->` <!-- x -->', '`<!-- x -->` '],
  ['\\`<!-- secret -->\\`', '\\`\\`'],
  ['<div>\n```\n<!-- secret -->\n```\n</div>', '<div>\n```\n\n```\n</div>'],
  ['a <?secret?> <!SECRET> <![CDATA[secret]]> b', 'a    b'],
  ['a\n\n[//]: # (secret)\n[secret]: <> "secret"\n\nb', 'a\n\n\n\n\nb'],
  ['[a][secret]\n\n[secret]: https://a.example "secret"\n[secret]: secret', '[a](https://a.example)\n\n\n'],
  ['[a](/b "secret") ![secret](/c.png) [](/secret)', '[a](/b) ![](/c.png) '],
  ['[![secret](/c.png "secret")](/b "secret")', '[![](/c.png)](/b)'],
  ['<img alt="secret > secret" src="/c.png"> <b title=secret>a</b>', '<img src="/c.png"> <b>a</b>'],
  ['a <style>secret</style> b\n\n<script>\nsecret\n</script>', 'a  b\n\n'],
  ['```js secret\na\n```', '```js\na\n```'],
  ['| a |\n| - |\n| b \\| <!-- secret --> | secret |', '| a |\n| - |\n| b \\|  |'],
  ['a[^1]\n\n[^1]: a note\n[^2]: secret words\n\n    secret\n\nb', 'a[^1]\n\n[^1]: a note\n\nb'],
  [`a${asTags('secret')}\u200b\u202e b&#xE0073;`, 'a b'],
  ['\u200b```\n<!-- secret -->\n```', '```\n\n```'],
] as const)('%j is shown as %j, whoever wrote it', ([text, shown]) =>
  expect([seen(text), seen(text, true)]).toEqual([shown, shown]),
);

test.for([
  '```html\n<!-- kept -->\n[a]: b\n```',
  '- a\n\n  ~~~\n  <!-- kept -->\n  ~~~',
  'a\n\n    <!-- kept -->',
  'Use `<!-- kept -->`, `&#8203;` or \\<!-- kept -->, as 1 < 2 &amp; [x] is <https://a.example> or [b](/c).',
  'An arrow <!-- with no end',
  '<details>\n<summary>Log</summary>\n\nkept\n\n</details>',
  '> | | |\n> | - | - |\n> | a | b |',
  '| a | b |\n| - | - |\n| c |\n| d | e |',
  '👩‍💻 ❤️‍🔥 می‌خواهم',
])('%j is all shown', (text) => expect(seen(text)).toBe(text));

test.for([
  '<!--\nsecret',
  '<div>\n<!--\n\nsecret',
  '<div title="\n\nsecret',
  '<script> b\n\nsecret',
  `${'>'.repeat(200)} <!-- secret -->`,
])('what %j leaves open hides the rest', (text) =>
  expect(seen(`a\n\n${text}`)).toMatch(/^a\n\n(?!.*secret).*\[Sluice left out the rest/s),
);

test("a tag that the forge would drop stays, bare, only in a trusted person's text", () => {
  const text = 'Return Vec<String> for the <title> tag. <x secret>';
  expect(seen(text, true)).toBe('Return Vec<String> for the <title> tag. <x>');
  expect(seen('a <secret> <secret words> b')).toBe('a   b');
});

test('cutting a text does not bring a comment to light', () => {
  expect(visibleText('a\n\nb <!-- secret…', { trusted: false, cut: true })).toBe('a\n\nb ');
  expect(seen(`a <!-- ${'secret '.repeat(100_000)} -->`)).not.toContain('secret');
});

test('no Markdown before a comment keeps it, other than code', async () => {
  const pieces = fc.constantFrom(
    '> ',
    '- ',
    '1. ',
    '# ',
    '*',
    '[',
    ']',
    '(',
    '|',
    '\n',
    '\n\n',
    'a',
    '<b>',
    '<div>',
    '![',
  );
  await fc.assert(
    fc.property(fc.array(pieces), fc.array(pieces), (before, after) => {
      expect(seen(`${before.join('')}<!-- secret -->${after.join('')}`)).not.toContain('secret');
    }),
  );
});

test.for(['[', '> ', '<!--', '<a ', '<a b="', '<b c>', '<style>', '[a](b "c")', '[^a]: b c\n', '|a\n|-\n', ' ', '\n'])(
  'a text full of %j is read in good time',
  { timeout: 5000 },
  (piece) => {
    const filler = piece.repeat(60_000 / piece.length);
    for (const start of ['a [', 'a\n<div>']) expect(seen(`${start}${filler}x`, true)).toMatch(/^a/);
  },
);
