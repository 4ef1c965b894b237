import { expect, test } from 'vitest';
import { CUT_MARK } from '../../../runner/harness/lines.ts';
import { Verdict } from '../../../src/protocol/answers.ts';
import { harnessJob, outcome, PROMPT } from './fixture.ts';

const command = (agent_command: string, more = {}) => harnessJob('command', undefined, { agent_command, ...more });
const review = { kind: 'answer', schema: Verdict, tools: true } as const;
const NO_OUTCOME = { kind: 'outcome', outcome: null };

test('gets the prompt on stdin, its variables, and no provider key', async () => {
  const { run, probe } = await command('echo "WARD-OUTCOME: done - $SLUICE_ISSUE${ANTHROPIC_API_KEY}"; cat; exit 3');
  expect(await probe()).toMatchObject({ ready: true, native: false });
  expect(await run()).toMatchObject({
    ending: { kind: 'outcome', outcome: { status: 'done', summary: '7', retrospective: PROMPT } },
    record: { harness: 'command', terminalReason: 'exit code 3', turns: 1, costUsd: null },
  });
});

test.each([
  ['echo All done.', NO_OUTCOME],
  ['kill -9 $$', { kind: 'crashed', reason: expect.stringContaining('SIGKILL') }],
  ['echo "WARD-OUTCOME: done - on stderr" >&2; exit 1', NO_OUTCOME],
  ['echo "usage limit reached, says the test"; seq 5', NO_OUTCOME],
  ['echo "Claude AI usage limit reached|1900000000" >&2; exit 1', { kind: 'paused', until: 1_900_000_000_000 }],
  ['sleep 0.2; echo "WARD-OUTCOME: blocked - usage limit reached"', outcome('blocked')],
])('`%s`', async (line, ending) => {
  const { run } = await command(line);
  expect((await run({ limits: { silenceMs: 1 } })).ending).toMatchObject(ending);
});

test('a missing program is not ready, and pauses the harness', async () => {
  const { run, probe } = await command('no-such-agent --go');
  expect(await probe()).toEqual({ ready: false, problem: expect.stringContaining('no-such-agent was not found') });
  expect((await run()).ending).toMatchObject({ kind: 'paused', reason: expect.stringContaining('no-such-agent') });
});

test('answers with a last line of JSON, which is validated', async () => {
  const { run } = await command('echo Looking.; cat');
  const answering = async (prompt: string) => (await run({ expects: review, prompt })).ending;
  expect(await answering('{"verdict":"reject"}')).toEqual({
    kind: 'answer',
    answer: { verdict: 'reject', findings: [] },
  });
  expect(await answering('{"verdict":"yes"}')).toEqual({ kind: 'crashed', reason: expect.stringContaining('verdict') });
});

test("only the triage command reads strangers' text", async () => {
  const expects = { ...review, tools: false };
  const agent = await command('cat');
  expect((await agent.run({ expects })).ending).toMatchObject(outcome('blocked'));
  expect(agent.seen.commands).toEqual([]);
  const own = await harnessJob('codex', undefined, { triage_command: `echo '{"verdict":"approve"}'` });
  expect((await own.run({ expects })).ending).toMatchObject({ kind: 'answer' });
});

test('is ended at its time limit', async () => {
  const { run, seen } = await command('sleep 600 & sleep 600');
  expect((await run({ limits: { timeoutMs: 300 } })).ending).toEqual({ kind: 'bound', bound: 'time' });
  await seen.children[0]!.exit;
});

test('a line of 600 MB is cut, and an outcome far above the end still counts', async () => {
  // More than a string can hold, so keeping it would fail.
  const { run, seen } = await command(
    'echo "WARD-OUTCOME: done - Loud."; head -c 600000000 /dev/zero; echo; echo End.',
  );
  expect((await run()).ending).toMatchObject(outcome('done', 'Loud.'));
  expect(seen.said.slice(1)).toEqual([expect.stringContaining(CUT_MARK), 'End.']);
});
