import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { redact, Redactor } from '../../../runner/system/redact.ts';
import { holdsSecret } from '../../../runner/system/scan.ts';

// Its `~`, `?` and `>` make base64 use the two symbols in which base64url differs.
const KEY = 'sk-ant-oat01-Zq7~~~Xw9???Kp2>>>Lm4Tn8Rv6Yb3Hc5Jd1Gf0Ns7Wx2Qz9Ue4Ia8Oo6Pk3Ml5Bv1Cy0DtAA';

const lines = (text: string, width: number) => text.match(new RegExp(`.{1,${width}}`, 'gs'))!;
const hex = (bytes: Buffer, between: string, digits = 2) => lines(bytes.toString('hex'), digits).join(between);
const dump = (bytes: Buffer, line: (offset: string, row: Buffer, text: string) => string) =>
  lines(bytes.toString('latin1'), 16)
    .map((row, at) => line((at * 16).toString(16).padStart(8, '0'), Buffer.from(row), row.replace('\n', '.')))
    .join('\n');

/** As each tool writes it. */
const FORMS: Record<string, (bytes: Buffer) => string> = {
  base64: (bytes) => lines(bytes.toString('base64'), 76).join('\n'),
  'openssl base64': (bytes) => lines(bytes.toString('base64'), 64).join('\n'),
  'MIME, indented': (bytes) => lines(bytes.toString('base64'), 76).join('\r\n    '),
  'base64 in a comment': (bytes) => lines(bytes.toString('base64'), 20).join('\n// '),
  'base64 in JSON': (bytes) => JSON.stringify(lines(bytes.toString('base64'), 60).join('\n')),
  base64url: (bytes) => bytes.toString('base64url'),
  'xxd -p': (bytes) => hex(bytes, '\n', 60),
  'upper-case hex': (bytes) => hex(bytes, ':').toUpperCase(),
  'od -An -tx1': (bytes) => dump(bytes, (_, row) => ` ${hex(row, ' ')}`),
  xxd: (bytes) => dump(bytes, (at, row, text) => `${at}: ${hex(row, ' ', 4).padEnd(39)}  ${text}`),
  'hexdump -C': (bytes) =>
    dump(
      bytes,
      (at, row, text) =>
        `${at}  ${hex(row, ' ')
          .replace(/^.{24}/, '$& ')
          .padEnd(48)}  |${text}|`,
    ),
};

const symbols = (text: string) => text.replace(/[^a-z0-9]/gi, '');

/** Every stretch of four bytes of the key, in each way that the forms show it. */
const PIECES = Array.from({ length: KEY.length - 3 }, (_, at) => Buffer.from(KEY.slice(at, at + 4)))
  .flatMap((piece) => [piece.toString(), piece.toString('hex'), piece.toString('base64').slice(0, 5)])
  .map((piece) => symbols(piece).toLowerCase())
  .filter((piece) => piece.length >= 4);
const piecesIn = (text: string) => PIECES.filter((piece) => symbols(text).toLowerCase().includes(piece));

test.for(Object.keys(FORMS))('%s is found and redacted, wherever it wraps and however it is cut', async (form) => {
  for (const before of [0, 1, 2, 9, 14, 15, 29, 44, 47, 53, 56]) {
    const text = `Before.\n${FORMS[form]!(Buffer.from(`${'.'.repeat(before)}${KEY}\n`))}\nAfter.\n`;
    expect(piecesIn(text)).not.toEqual([]);
    for (const size of [1, 7, 61, text.length]) {
      const chunks = lines(text, size);
      const redactor = new Redactor([KEY]);
      const shown = chunks.map((chunk) => redactor.push(chunk)).join('');
      expect(piecesIn(shown), shown).toEqual([]);
      expect(shown).toMatch(/^Before\.\n.*\[redacted\].*\nAfter\.\n$/s);
      expect(await holdsSecret([Readable.from(chunks.map((chunk) => Buffer.from(chunk)))], [KEY])).toBe(true);
    }
  }
});

test('each line of an encoded secret is redacted by itself, but is not enough to refuse a commit', async () => {
  for (const line of FORMS.base64!(Buffer.from(KEY)).split('\n')) {
    expect(redact(line, [KEY])).toMatch(/^\[redacted\].{0,3}$/);
    expect(await holdsSecret([Readable.from([Buffer.from(line)])], [KEY])).toBe(false);
  }
});

test.for(Object.keys(FORMS))('%s of other text is left as it is', (form) => {
  const text = FORMS[form]!(Buffer.from('Nothing in these lines is secret, and so all of them are shown.'));
  expect(redact(text, [KEY])).toBe(text);
});

test('a short secret is found in base64 that is mostly signs', () => {
  const shown = (['base64', 'base64url'] as const).map((form) =>
    redact(Buffer.from('ab~ab?').toString(form), ['ab~ab?']),
  );
  expect(shown).toEqual(['[redacted]', '[redacted]']);
});

test('a line is not kept waiting because its last letter could begin an encoded secret', () => {
  expect(new Redactor([KEY]).push('Running tsc\n')).toBe('Running tsc\n');
});

test('the text beside a dump in another layout is redacted with its hex', () => {
  const text = dump(Buffer.from(KEY.slice(0, 80)), (at, row, column) => `${at.slice(1)} ${hex(row, ' ')}  >${column}<`);
  expect(piecesIn(redact(text, [KEY]))).toEqual([]);
});
