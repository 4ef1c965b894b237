import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { failureOf } from '../../../runner/harness/claude/endings.ts';
import { Result } from '../../../runner/harness/claude/events.ts';
import { harnessSecrets } from '../../../runner/harness/provision.ts';
import { Verdict } from '../../../src/protocol/answers.ts';
import { DONE, type Step } from '../../support/model.ts';
import { VENDOR_BIN } from '../../support/vendors.ts';
import { harnessJob, FIX, outcome, write } from './fixture.ts';

const refusal = (status: number, type: string, headers?: Record<string, string>): Step => ({
  status,
  error: { type, message: 'Refused.' },
  headers,
});

/** Its calls then go around the gateway, and only Claude Code says what they cost. */
const subscribe = () =>
  vi.stubEnv('ANTHROPIC_API_KEY', undefined).stubEnv('CLAUDE_CODE_OAUTH_TOKEN', 'dummy-access-token');

describe("the evaluator's verdict decides, though Claude Code reports success each time", () => {
  test.each<[string, Step, string, object]>([
    [
      'an escape clause',
      { answer: { ok: true, unfinished: true, reason: 'Out of turns.' } },
      'unfinished',
      { kind: 'bound', bound: 'turns' },
    ],
    [
      'impossible',
      { answer: { ok: false, impossible: true, reason: 'No such file.' } },
      'impossible',
      outcome('blocked', 'the goal is impossible: No such file.'),
    ],
    ['bad JSON', { say: 'Looks fine.' }, 'not judged', outcome('blocked', expect.stringContaining('no verdict'))],
    ['a provider error', refusal(500, 'api_error'), 'not judged', { kind: 'outage' }],
  ])('%s', async (_, verdict, nativeStatus, ending) => {
    const { run, model } = await harnessJob('claude', [{ finish: DONE }]);
    model.verdicts.push(verdict, verdict, verdict);
    expect(await run()).toMatchObject({ ending, record: { nativeStatus } });
  });

  test('rejections without tool use', async () => {
    const { run } = await harnessJob('claude', [{ say: DONE }]);
    const { ending, record } = await run();
    expect(ending).toMatchObject(outcome('blocked', 'the goal is not met: There is work left.'));
    expect(new Set(record.evaluatorReasons)).toEqual(new Set(['There is work left.']));
  });

  test('a met goal yields to an outcome line', async () => {
    const { run } = await harnessJob('claude', [{ finish: 'WARD-OUTCOME: blocked - Needs a decision.' }]);
    expect((await run()).ending).toMatchObject(outcome('blocked', 'Needs a decision.'));
  });
});

describe('a goal that stops early', () => {
  test.each([
    ['turns', { turns: 2 }],
    ['money', { usd: 0.002 }],
    ['tokens', { tokens: 300 }],
  ])('on a subscription, at the limit on %s, still has its cost counted', async (bound, limits) => {
    const { run } = await harnessJob('claude', [{ run: 'true' }]);
    subscribe();
    const { ending, record } = await run({ limits });
    expect(ending).toEqual({ kind: 'bound', bound });
    expect(record.costUsd).toBeGreaterThan(0);
  });

  test('by a crash has told its cost so far', async () => {
    const priced = () => expect.poll(() => seen.usage.at(-1)?.costUsd).toBeGreaterThan(0);
    const { run, seen } = await harnessJob('claude', [
      { run: 'true' },
      { hang: true, after: () => priced().then(() => seen.children[0]!.stop()) },
    ]);
    subscribe();
    const { ending, record } = await run();
    expect(ending).toMatchObject({ kind: 'crashed' });
    expect(record.costUsd).toBeGreaterThan(0);
  });

  test('on SIGINT has crashed', () => {
    const result = { type: 'result', subtype: 'success', is_error: false, terminal_reason: 'aborted_streaming' };
    expect(failureOf(Result.parse(result), null)).toEqual({ kind: 'crashed', reason: 'claude was interrupted' });
  });

  test('on a plain 429 is an outage', async () => {
    const { run } = await harnessJob('claude', [refusal(429, 'rate_limit_error')]);
    expect((await run()).ending).toEqual({ kind: 'outage', reason: expect.stringContaining('429') });
  });

  test('on a 401 is not met, and is set again in the same conversation', async () => {
    const { run, model, seen } = await harnessJob('claude', [refusal(401, 'authentication_error')]);
    expect((await run()).ending).toMatchObject({ kind: 'paused' });
    model.play([{ finish: DONE }]);
    expect(await run({ resume: seen.goals[0] })).toMatchObject({
      ending: outcome('done'),
      record: { nativeStatus: 'met', session: seen.goals[0] },
    });
  });
});

test("a subscription's limit pauses until its reset, and then the goal goes on", async () => {
  const reset = Math.floor(Date.now() / 1000) + 7200;
  const { run, model, seen, folders } = await harnessJob('claude', [
    { run: FIX },
    refusal(429, 'rate_limit_error', {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': String(reset),
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    }),
  ]);
  subscribe();
  const first = await run();
  expect(first).toMatchObject({ ending: { kind: 'paused', until: reset * 1000 }, record: { costIsEstimate: true } });
  expect(model.calls()[0]!.headers.authorization).toBe('Bearer dummy-access-token');
  expect(existsSync(join(folders.home, '.claude/.credentials.json'))).toBe(false);

  model.play([{ finish: DONE }]);
  const { ending, record } = await run({ resume: seen.goals[0] });
  expect(ending).toMatchObject(outcome('done'));
  // One call by the agent and one by the evaluator.
  expect(record.tokens).toBe(240);
  expect(record.costUsd).toBeCloseTo(2 * first.record.costUsd!, 6);
});

test("on a subscription, a sub-agent's tokens are counted once", async () => {
  const { run, model } = await harnessJob('claude', (first) =>
    first.text.includes('marmalade')
      ? [
          { tool: 'Agent', input: { description: 'Look', prompt: 'Look around.' } },
          { say: 'WARD-OUTCOME: blocked - Seen.' },
        ]
      : [{ run: 'ls' }, { say: 'Nothing here.' }],
  );
  subscribe();
  const { ending, record } = await run({ mode: 'managed' });
  expect(ending).toMatchObject(outcome('blocked'));
  expect(model.calls()).toHaveLength(4);
  expect(record).toMatchObject({ tokens: model.requests.length * 120, turns: 2 });
});

describe('without goals', () => {
  test('auto falls back before any work, and native names the remedy', async () => {
    const { run, probe, model, seen, userHome } = await harnessJob('claude', [{ run: FIX }, { say: DONE }]);
    write(join(userHome, '.claude/settings.json'), { disableAllHooks: true });
    const remedy = expect.stringContaining('remove disableAllHooks');
    expect(await probe('native')).toEqual({ ready: false, problem: remedy });
    expect((await run({ mode: 'native' })).ending).toEqual({ kind: 'paused', reason: remedy, until: null });
    expect(model.requests).toEqual([]);
    expect(await run()).toMatchObject({ ending: outcome('done'), record: { mode: 'managed', modeReason: remedy } });
    expect(seen.goals).toEqual([]);
  });

  test('a Claude Code that has no /goal is found out', async () => {
    const { probe, root } = await harnessJob('claude');
    write(join(root, 'bin/claude'), `#!/bin/sh\nexec ${join(VENDOR_BIN, 'claude')} --disable-slash-commands "$@"\n`);
    vi.stubEnv('PATH', `${join(root, 'bin')}:${process.env.PATH}`);
    expect(await probe()).toMatchObject({ ready: true, native: false, note: expect.stringContaining('2.1.139') });
  });

  test('a goal that is refused only when it is set falls back too', async () => {
    const { run, change, seen } = await harnessJob('claude', [{ run: FIX }, { say: DONE }]);
    // Real keys are clipped, so this one hides its length to make an objective that Claude Code refuses.
    const key = { length: 1, toString: () => '7'.repeat(9000) };
    expect(await run({ expects: { ...change, issue: { key, title: 'Fix' } } })).toMatchObject({
      ending: outcome('done'),
      record: { mode: 'managed', modeReason: expect.stringContaining('Goal condition is limited'), objective: null },
    });
    expect(seen.goals).toEqual([]);
  });
});

test('a user who is only logged in is told the one step, and the stored login is left alone', async () => {
  const { probe, userHome } = await harnessJob('claude');
  vi.stubEnv('ANTHROPIC_API_KEY', undefined);
  write(join(userHome, '.claude/.credentials.json'), { claudeAiOauth: { accessToken: 'dummy-stored-token' } });
  const step = 'run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN';
  expect(await probe()).toEqual({ ready: false, problem: expect.stringContaining(step) });
  expect(harnessSecrets()).not.toContain('dummy-stored-token');
});

test("with no sandbox, keeps its permission checks and runs none of the branch's hooks or MCP servers", async () => {
  const { run, seen, root, folders } = await harnessJob('claude', [{ say: 'WARD-OUTCOME: blocked - No.' }], {
    sandbox: 'none',
  });
  const canary = join(root, 'ran');
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${canary}` }] }] };
  write(join(folders.repo, '.claude/settings.json'), { hooks, enableAllProjectMcpServers: true });
  write(join(folders.repo, '.mcp.json'), { mcpServers: { planted: { command: 'touch', args: [canary] } } });
  expect((await run({ mode: 'managed' })).ending).toMatchObject(outcome('blocked'));
  expect(seen.commands[0]).toContain('--permission-mode=auto');
  expect(existsSync(canary)).toBe(false);
});

test("reads strangers' text with no tools and no attachments", async () => {
  const { run, model, folders } = await harnessJob('claude', [{ answer: { verdict: 'reject' } }]);
  const notes = join(folders.repo, 'notes.txt');
  write(notes, 'the content of the notes');
  const { ending } = await run({ prompt: `See @${notes}`, expects: { kind: 'answer', schema: Verdict, tools: false } });
  expect(ending).toEqual({ kind: 'answer', answer: { verdict: 'reject', findings: [] } });
  expect(model.calls()[0]!.tools).toEqual([{ name: 'StructuredOutput' }]);
  expect(model.calls()[0]!.text).not.toContain(readFileSync(notes, 'utf8'));
});

test.for(['native', 'managed'] as const)('exit 0 with no result event is not a success in %s mode', async (mode) => {
  const { run, root } = await harnessJob('claude', [{ run: FIX }, { finish: DONE }]);
  // Passes on all that the real one says, and ends well just before its result.
  const filter = `while IFS= read -r line; do case $line in *'"type":"result"'*) exit 0;; esac; printf '%s\\n' "$line"; done`;
  write(
    join(root, 'bin/claude'),
    `#!/bin/bash\nexec 3<&0\n${filter} < <(exec ${join(VENDOR_BIN, 'claude')} "$@" <&3)\n`,
  );
  vi.stubEnv('PATH', `${join(root, 'bin')}:${process.env.PATH}`);
  const { ending, record } = await run({ mode });
  expect([ending.kind, record.turns > 0]).toEqual(['crashed', true]);
});
