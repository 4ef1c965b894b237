// What every harness that holds a conversation must do, with the real binaries in the default sandbox.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { QaVerdict } from '../../../src/protocol/answers.ts';
import { DONE } from '../../support/model.ts';
import { DUMMY_KEY, VENDOR_BIN } from '../../support/vendors.ts';
import { harnessJob, FIX, outcome, PROMPT } from './fixture.ts';

const managed = { mode: 'managed' } as const;
const review = { kind: 'answer', schema: QaVerdict, tools: true } as const;

describe.each(['claude', 'codex', 'goose'] as const)('%s', (harness) => {
  test('is probed at no model cost', async () => {
    const { probe, model } = await harnessJob(harness);
    expect(await probe()).toMatchObject({ ready: true, native: harness !== 'goose' });
    expect(model.requests).toEqual([]);
  });

  test('is kept in one conversation until it has an outcome and its work passes the check', async () => {
    const { run, model, seen, folders } = await harnessJob(harness, [
      { say: 'Shall I go on?' },
      { say: DONE },
      { run: `${FIX} && echo $SLUICE_ISSUE $PATH > env.txt` },
      { say: DONE },
    ]);
    const { ending, record } = await run({ ...managed, model: 'chosen-model' });

    expect(ending).toEqual({
      kind: 'outcome',
      outcome: { status: 'done', summary: 'Fixed it.', retrospective: 'It went as planned.' },
    });
    expect(record).toMatchObject({ harness, mode: 'managed', turns: 4, objective: null, session: expect.any(String) });
    expect(record.tokens).toBe(model.requests.length * 120);
    expect(seen.usage.at(-1)).toEqual({ tokens: record.tokens, costUsd: record.costUsd });
    const last = model.calls().at(-1)!;
    for (const words of [PROMPT, 'without an outcome line', 'fixed.txt is missing']) expect(last.text).toContain(words);
    expect(last.body.model).toBe('chosen-model');
    expect(seen.goals).toEqual([]);
    expect(seen.said).toContainEqual(expect.stringMatching(/^> .*echo fixed/));
    expect(execFileSync('git', ['log', '--format=%s'], { cwd: folders.repo, encoding: 'utf8' })).toBe('Fix\n');
    expect(readFileSync(join(folders.repo, 'env.txt'), 'utf8')).toMatch(new RegExp(`^7 .*${VENDOR_BIN}`));
    // What `setup` and `verify` can read.
    expect(() => execFileSync('grep', ['-rlF', DUMMY_KEY, folders.home, folders.tmp])).toThrow(
      expect.objectContaining({ status: 1 }),
    );
  });

  test('answers in JSON with no goal, and prose is no answer', async () => {
    const answer = { verdict: 'approve', findings: [], proof: null, no_proof_reason: 'Only docs changed.' };
    const { run, model, seen } = await harnessJob(harness, [{ answer }, { say: 'Over to you.' }]);
    expect((await run({ expects: review, mode: 'native' })).ending).toEqual({ kind: 'answer', answer });
    expect(model.calls()[0]!.text).toContain('no_proof_reason');
    expect(seen.goals).toEqual([]);

    model.play([{ say: 'I approve.' }]);
    expect((await run({ expects: review })).ending).toEqual({
      kind: 'crashed',
      reason: 'the agent gave no JSON answer',
    });
  });

  test('is stopped at its limit on turns', async () => {
    const { run } = await harnessJob(harness, [{ run: 'true' }]);
    const { ending, record } = await run({ ...managed, limits: { turns: 3 } });
    expect([ending, record.turns]).toEqual([{ kind: 'bound', bound: 'turns' }, 3]);
  });

  test('is stopped at its limit on tokens', async () => {
    const { run } = await harnessJob(harness, [{ say: 'Thinking.' }]);
    const { ending } = await run({ ...managed, limits: { tokens: 200 } });
    expect(ending).toEqual({ kind: 'bound', bound: 'tokens' });
  });

  test('is cancelled in the middle of a model call', async () => {
    const { run, cancel, seen } = await harnessJob(harness, [{ hang: true, after: async () => cancel.abort() }]);
    expect((await run(managed)).ending).toEqual({ kind: 'cancelled' });
    await seen.children[0]!.exit;
  });

  test('has crashed if its process dies', async () => {
    const { run, seen } = await harnessJob(harness, [{ hang: true, after: () => seen.children[0]!.stop() }]);
    expect((await run(managed)).ending).toMatchObject({ kind: 'crashed' });
  });

  test('pauses when its login is refused', async () => {
    const { run } = await harnessJob(harness, [
      { status: 401, error: { type: 'authentication_error', message: 'No.' } },
    ]);
    expect((await run(managed)).ending).toEqual({
      kind: 'paused',
      reason: expect.stringMatching(/API.key/i),
      until: null,
    });
  });
});

describe.each(['claude', 'codex'] as const)('a native goal on %s', (harness) => {
  test('goes on by itself over several turns, with the whole prompt and no word from Sluice', async () => {
    const prompt = `${'A long issue. '.repeat(10_000)}The end of the issue.`;
    const { run, model, seen } = await harnessJob(harness, [
      { say: 'I have read it.', after: async () => expect.poll(() => seen.goals).toHaveLength(1) },
      { run: FIX, tokens: { cached: 5000 } },
      { say: 'Nearly there.' },
      { finish: 'All committed.' },
    ]);
    const { ending, record } = await run({ prompt });

    expect(ending).toMatchObject(outcome('done'));
    expect(record).toMatchObject({
      mode: 'native',
      modeReason: expect.stringContaining('supports goals'),
      session: seen.goals[0],
      nativeStatus: harness === 'claude' ? 'met' : 'complete',
      objective: expect.stringContaining('acme/api#7'),
      lastTurn: expect.any(String),
      turns: model.calls().length,
      tokens: model.requests.length * 120,
    });
    expect(model.calls()[0]!.text).toContain(prompt);
    expect(seen.sent.filter((line) => /"type":"user"|turn\/start|goal\/set/.test(line))).toHaveLength(1);
    expect(seen.sent.join().includes('"/goal ')).toBe(harness === 'claude');
  });

  test('does not fall back when it is killed, and is resumed without counting earlier spend', async () => {
    const { run, model, seen } = await harnessJob(harness, [
      { run: 'echo the first attempt' },
      { hang: true, after: () => seen.children[0]!.stop() },
    ]);
    const killed = await run();
    expect(killed).toMatchObject({ ending: { kind: 'crashed' }, record: { mode: 'native', session: seen.goals[0] } });
    expect(seen.commands).toHaveLength(1);

    const earlier = model.requests.length;
    model.play([{ run: FIX }, { finish: DONE }]);
    const { ending, record } = await run({ resume: seen.goals[0], mode: 'managed', prompt: 'Use the guidance.' });
    expect(ending).toMatchObject(outcome('done', 'Fixed it.'));
    expect(record).toMatchObject({ mode: 'native', session: seen.goals[0] });
    expect(record.tokens).toBe((model.requests.length - earlier) * 120);
    expect(model.calls().at(-1)!.text).toContain('echo the first attempt');
    expect(model.calls().at(-1)!.text).toContain('Use the guidance.');
  });

  test('is blocked as interrupted if it cannot be resumed', async () => {
    const { run, model } = await harnessJob(harness);
    const resume = '11111111-1111-4111-8111-111111111111';
    const { ending } = await run({ resume });
    expect(ending).toMatchObject(outcome('blocked', expect.stringMatching(`^interrupted: .*${resume}`)));
    expect(model.requests).toEqual([]);
  });

  test('is stopped when it falls silent', async () => {
    const { run } = await harnessJob(harness, [{ hang: true }]);
    expect((await run({ limits: { silenceMs: 1000 } })).ending).toEqual({ kind: 'bound', bound: 'silence' });
  });
});
