import { Readable } from 'node:stream';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { redact, Redactor } from '../../../runner/system/redact.ts';
import { holdsSecret } from '../../../runner/system/scan.ts';

const SECRET = 'p@ss/wörd+"123';

test('a secret is redacted as written, URL-encoded and in JSON; a short one is left', () => {
  const text = `${SECRET} ${encodeURIComponent(SECRET)} ${JSON.stringify(SECRET)} short`;
  expect(redact(text, [SECRET, 'short', ''])).toBe('[redacted] [redacted] "[redacted]" short');
});

test.each(['', 'u', 'u:', 'user:'])('a secret is redacted in base64 after %j', (prefix) => {
  expect(redact(Buffer.from(`${prefix}${SECRET}!`).toString('base64'), [SECRET])).toMatch(/^.{0,7}\[redacted\].{0,5}$/);
});

test('secrets that overlap leave no part of either', () => {
  expect(redact('<abcdefghij>', ['abcdefg', 'efghij', 'abcdef'])).toBe('<[redacted]>');
});

test('a stream holds back only what may become a secret', () => {
  const redactor = new Redactor(['hunter2']);
  expect([redactor.push('ok\n'), redactor.push('a hun'), redactor.push('t'), redactor.end()]).toEqual([
    'ok\n',
    'a ',
    '',
    'hunt',
  ]);
});

test('however a text is cut, every secret in it is found and redacted, and nothing else', async () => {
  const letters = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('x', 'y'), minLength, maxLength });
  const property = fc.asyncProperty(
    fc.array(letters(6, 8), { maxLength: 4 }),
    fc.array(letters(0, 12)),
    async (secrets, chunks) => {
      const text = chunks.join('');
      const hidden = text.split('');
      for (let at = 0; at < text.length; at++) {
        for (const secret of secrets) if (text.startsWith(secret, at)) hidden.fill('*', at, at + secret.length);
      }
      const redactor = new Redactor(secrets);
      const streamed = chunks.map((chunk) => redactor.push(chunk)).join('') + redactor.end();
      expect(streamed).toBe(hidden.join('').replace(/\*+/g, '[redacted]'));
      expect(await holdsSecret([Readable.from(chunks.map((chunk) => Buffer.from(chunk)))], secrets)).toBe(
        hidden.includes('*'),
      );
    },
  );
  await fc.assert(property, { numRuns: 500 });
});
