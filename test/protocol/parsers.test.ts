import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatRepoAddress, parseIssueAddress, parseRepoAddress } from '../../src/protocol/address.ts';
import { Duration, millis, formatDuration } from '../../src/protocol/duration.ts';
import { Outcome, parseOutcome } from '../../src/protocol/outcome.ts';

const anyText = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.webUrl({ withQueryParameters: true }),
  fc.stringMatching(/^[a-c/:@.#*1 -]*$/),
);

describe('repository addresses', () => {
  test.for([
    ['acme/api', 'acme/api'],
    ['  acme/api/ ', 'acme/api'],
    ['acme/*', 'acme/*'],
    ['acme/next.js', 'acme/next.js'],
    ['github.com/acme/api', 'acme/api'],
    ['HTTPS://WWW.GitHub.com/Acme/API.git/', 'Acme/API'],
    ['https://github.com/acme/api/pull/3/files?w=1#top', 'acme/api'],
    ['https://user:secret@github.com/acme/api', 'acme/api'],
    ['git@github.com:acme/api.git', 'acme/api'],
    ['ssh://git@ssh.github.com:443/acme/api.git', 'acme/api'],
    ['git@Git.Example.com:acme/api.git', 'https://git.example.com/acme/api'],
    ['ssh://git@git.example.com:2222/acme/api.git', 'https://git.example.com/acme/api'],
    ['git.example.com:3000/acme/api', 'https://git.example.com:3000/acme/api'],
    ['http://localhost:3000/acme/api/src/branch/main', 'http://localhost:3000/acme/api'],
    ['https://example.com/forge/acme/api/issues/4', 'https://example.com/forge/acme/api'],
    ['https://example.com/acme/issues', 'https://example.com/acme/issues'],
  ])('%s is %s', ([text, plain]) => expect(formatRepoAddress(parseRepoAddress(text)!)).toBe(plain));

  test.for([
    '',
    'acme',
    'a/b/c',
    'a b/c',
    '../..',
    'acme/..',
    '/srv/repo',
    './repo',
    'file:///srv/a/b',
    'https://github.com/acme',
    'acme/api#1',
    '*/api',
  ])('%j is none', (text) => expect(parseRepoAddress(text)).toBeNull());

  test('any text is refused, or reads back the same from its plain form', async () => {
    await fc.assert(
      fc.property(anyText, (text) => {
        const address = parseRepoAddress(text);
        expect(address && parseRepoAddress(formatRepoAddress(address))).toEqual(address);
      }),
      { seed: 1, numRuns: 5000 },
    );
  });
});

describe('issue addresses', () => {
  test.for([
    ['12', { origin: null, repo: null, number: 12 }],
    [' #12 ', { origin: null, repo: null, number: 12 }],
    ['acme/api#12', { origin: null, repo: 'acme/api', number: 12 }],
    [
      'https://github.com/acme/api/issues/12#issuecomment-345',
      { origin: 'https://github.com', repo: 'acme/api', number: 12 },
    ],
    ['0', null],
    ['12abc', null],
    ['acme/*#1', null],
    ['https://github.com/acme/api/pull/12', null],
  ] as const)('%s', ([text, address]) => expect(parseIssueAddress(text)).toEqual(address));

  test('any text is refused, or has a positive number that is in it', async () => {
    await fc.assert(
      fc.property(anyText, (text) => text.includes(String(parseIssueAddress(text)?.number ?? ''))),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe('durations', () => {
  test.for([
    ['90s', 90_000],
    ['5m', 300_000],
    ['2h0m0s', 7_200_000],
    [' 1H 30M ', 5_400_000],
    ['1.5h', 5_400_000],
    ['250ms', 250],
  ] as const)('%s', ([text, ms]) => expect(millis(text)).toBe(ms));

  test.for(['', '90', '-5m', '5 minutes', '1,5h', '25d', 90])('%j is refused with an example', (text) =>
    expect(Duration.safeParse(text).error?.message).toContain('such as'),
  );

  test('what is formatted reads back', async () => {
    await fc.assert(fc.property(fc.nat(3599), (seconds) => millis(formatDuration(seconds * 1000)) === seconds * 1000));
  });
});

describe('outcome lines', () => {
  test.for([
    ['WARD-OUTCOME: done - Fixed it', 'done', 'Fixed it'],
    ['> ward-outcome: Blocked: which one?', 'blocked', 'which one?'],
    ['**WARD-OUTCOME: done** - x', 'done', 'x'],
    ['**WARD-OUTCOME:** failed — x', 'failed', 'x'],
    ['1. `WARD-OUTCOME: done - x`', 'done', 'x'],
    ['## WARD-OUTCOME: done - `parse` is fixed', 'done', '`parse` is fixed'],
    ['WARD-OUTCOME: failed - first\r\nWARD-OUTCOME: done - last\r\n', 'done', 'last'],
    ['WARD-OUTCOME: done', 'done', ''],
  ])('%j', ([text, status, summary]) => expect(parseOutcome(text)).toMatchObject({ status, summary }));

  test.for([
    'WARD-OUTCOME: done|blocked|failed - <summary>',
    'WARD-OUTCOME: done - <one line>',
    'I will end with WARD-OUTCOME: done - soon',
    '```\nWARD-OUTCOME: done - quoted\n```',
    'WARD-OUTCOME: doneish',
  ])('%j is no outcome', (text) => expect(parseOutcome(text)).toBeNull());

  test('a last line is found after any text outside a code fence', async () => {
    await fc.assert(
      fc.property(
        fc.string({ unit: 'binary' }).filter((text) => !/```|~~~/.test(text)),
        (text) => {
          const outcome = parseOutcome(`${text}\nWARD-OUTCOME: blocked - why\nmore`);
          expect(Outcome.parse(outcome)).toEqual({ status: 'blocked', summary: 'why', retrospective: 'more' });
        },
      ),
    );
  });
});
