// The pure parts: what is said to a harness, and how what it says is read.
import { Readable } from 'node:stream';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { closingJson, strictSchema } from '../../../runner/harness/answer.ts';
import { objectiveOf } from '../../../runner/harness/goal.ts';
import { linesOf } from '../../../runner/harness/lines.ts';
import { providerFailure, resetTime } from '../../../runner/harness/provider-errors.ts';
import { ANSWERS } from '../../../src/protocol/answers.ts';

test('colour codes hide no JSON answer', () => {
  expect(closingJson('Done.\n\u001B[32m{"verdict": \u001B[1m"approve"}\u001B[0m\n')).toEqual({ verdict: 'approve' });
});

test('a goal stays under 4,000 characters, whatever the issue', async () => {
  const huge = Number.MAX_SAFE_INTEGER;
  const limits = { timeoutMs: 2 ** 31, silenceMs: 1, turns: huge, tokens: huge, usd: 1 };
  const text = fc.string({ unit: 'binary', minLength: 1 }).map((part) => part.repeat(5000));
  await fc.assert(
    fc.property(text, text, text, (key, title, verify) => {
      const objective = objectiveOf({ issue: { key, title }, verify }, limits);
      expect(objective.length).toBeLessThan(4000);
      expect(objective).toMatch(/^Objective:[^]*\nConstraints:[^]*\nValidation:[^]*\nStop when[^]*\nBounds:/);
    }),
  );
});

test('lines are the same however the bytes are split', async () => {
  const line = fc.string({ unit: 'grapheme' });
  await fc.assert(
    fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 20 }), async (lines, size) => {
      const bytes = Buffer.from(lines.map((each) => `${each}\n`).join(''));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
        bytes.subarray(at * size, (at + 1) * size),
      );
      expect(await Array.fromAsync(linesOf(Readable.from(chunks, { objectMode: false })))).toEqual(lines);
    }),
  );
});

test.each(Object.entries(ANSWERS))('the schema of %s suits a strict provider', (_, schema) => {
  const text = JSON.stringify(strictSchema(schema), (_key, node) => {
    if (node.type === 'object') {
      expect(node).toMatchObject({ additionalProperties: false, required: Object.keys(node.properties) });
    }
    return node;
  });
  expect(text).toMatch(/^\{.*"type":"object"/);
  expect(text).not.toMatch(/"(default|maxLength|minimum|maxItems|\$schema)"/);
});

test.each([
  ['Here it is:\n{"a":1}\n', { a: 1 }],
  ['{"a":0}\n```json\n{\n  "a": [\n    {"b": 1}\n  ]\n}\n```\n', { a: [{ b: 1 }] }],
  ['{"a":1}\nOn second thoughts, no.', undefined],
  ['I would say {"a":1}', undefined],
])('the closing JSON of %j', (text, json) => {
  expect(closingJson(text)).toEqual(json);
});

const now = new Date(2030, 11, 31, 14, 0);

test.each([
  ['Try again at 3:05 PM.', new Date(2030, 11, 31, 15, 6)],
  ['Try again at 2:00 PM.', new Date(2030, 11, 31, 14, 1)],
  ['resets 9am', new Date(2031, 0, 1, 9, 1)],
  ['Try again at Jan 2nd, 2031 3:05 PM.', new Date(2031, 0, 2, 15, 6)],
  ['resets Jan 3, 6:13pm (UTC)', new Date(Date.UTC(2031, 0, 3, 18, 14))],
  ['Try again in 2 days 3 hours 5 minutes.', new Date(2031, 0, 2, 17, 5)],
  ['resets Dec 1, 6pm', null],
  ['Try again later.', null],
])('the reset time of "%s"', (message, time) => {
  expect(resetTime(message, now)).toBe(time?.getTime() ?? null);
});

test.each([
  [
    400,
    'You have reached your specified API usage limits. You will regain access on 2031-02-01 at 00:00 UTC.',
    'paused',
  ],
  [400, 'Your credit balance is too low to access the Anthropic API.', 'paused'],
  [400, 'Budget has been exceeded! Current cost: 11.2, Max budget: 10.0', 'paused'],
  [400, 'Billing hard limit has been reached', 'paused'],
  [400, 'API key not valid. Please pass a valid API key.', 'paused'],
  [403, 'Key limit exceeded', 'paused'],
  [403, 'The security token included in the request is invalid.', 'paused'],
  [400, 'prompt is too long: 250000 tokens > 200000 maximum', 'crashed'],
  [404, 'model: claude-typo', 'crashed'],
  [null, 'API Error: 413 Request too large', 'crashed'],
  [429, 'Rate limit reached for requests', 'outage'],
  [529, 'Overloaded', 'outage'],
  [null, 'Connection error.', 'outage'],
])("a provider's %s with %j leaves the job %s", (status, message, kind) => {
  expect(providerFailure(message, status, '').kind).toBe(kind);
});
