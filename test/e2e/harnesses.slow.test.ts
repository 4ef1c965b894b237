import { afterAll, beforeAll, expect, test } from 'vitest';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { DONE } from '../support/model.ts';
import { backlog, numbers, outcomesOn } from './scene.ts';
import { commits, vendorScene } from './vendors.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

test('Claude Code in managed mode is told of a failing verify, mends it, and gets a pull request', async () => {
  const repo = await backlog(forge, 1, { files: { '.sluice.toml': 'verify = "cat second.txt"\n' } });
  const { model, drain, history } = await vendorScene(forge, [
    { run: commits('first.txt') },
    { say: DONE },
    { run: commits('second.txt') },
    { say: DONE },
  ]);
  const { code, json } = await drain(repo, '--director-mode', 'managed');

  expect([code, numbers(json.done)]).toEqual([0, [1]]);
  const told = model.calls().map(({ text }) => text.includes('second.txt: No such file'));
  expect(told).toEqual([false, false, true, true]);
  const [pull] = await repo.pulls();
  expect(await repo.file('second.txt', pull!.head)).toBe('made\n');
  expect(await outcomesOn(repo, 1)).toEqual(['WARD-OUTCOME: done - Fixed it.']);
  expect((await history(1)).jobs).toMatchObject([{ record: { harness: 'claude', mode: 'managed', objective: null } }]);
});

test.each([
  { harness: 'claude', command: 'drain', nativeStatus: 'met' },
  { harness: 'codex', command: 'run', nativeStatus: 'complete' },
])(
  '$harness pursues a goal over several turns by itself, under $command',
  async ({ harness, command, nativeStatus }) => {
    const repo = await forge.createRepo({
      files: { 'AGENTS.md': 'Indent with marmalade.\n', '.sluice.toml': 'verify = "cat first.txt second.txt"\n' },
    });
    const body = `Opening words. ${'More than a goal can hold. '.repeat(400)}Closing words.`;
    await repo.openIssue({ title: 'Two files', body, labels: ['headless'] });
    const { user, model, drainArgs, history } = await vendorScene(forge, [
      { run: commits('first.txt') },
      { say: 'That is the first half.' },
      { run: commits('second.txt') },
      { finish: DONE },
    ]);
    const args = command === 'run' ? ['run', `${repo.url}/issues/1`, '--json'] : drainArgs(repo);
    const { code, json, stderr } = await user.sluice([...args, '--harness', harness]);

    expect([code, numbers(json.done)]).toEqual([0, [1]]);
    const [pull] = await repo.pulls();
    expect(await repo.file('second.txt', pull!.head)).toBe('made\n');

    const calls = model.calls();
    expect(calls[0]!.text).toContain('Indent with marmalade.');
    expect(calls[0]!.text).toContain(body);
    expect(new Set(calls.map(({ conversation }) => conversation)).size).toBe(1);
    expect(calls.at(-1)!.text).toContain('That is the first half.');
    expect(calls.at(-1)!.text).not.toMatch(/You stopped without an outcome line|the check of your work failed/);

    expect((await history(1)).jobs).toMatchObject([
      {
        record: {
          harness,
          mode: 'native',
          nativeStatus,
          session: calls[0]!.conversation,
          objective: expect.stringContaining('"Two files"'),
          tokens: model.requests.length * 120,
        },
      },
    ]);
    if (command === 'run') {
      expect(stderr).toMatch(/native mode[^]*first\.txt[^]*That is the first half\.[^]*verify passed/);
      expect(stderr).not.toContain('{"');
    }
  },
);
