import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { answerPermission } from '../../../runner/harness/acp/permission.ts';
import { Verdict } from '../../../src/protocol/answers.ts';
import { DONE } from '../../support/model.ts';
import { harnessJob, FIX, outcome, write } from './fixture.ts';

test('any ACP command is driven, and inside the sandbox its requests for permission are granted', async () => {
  const { run, model, settings } = await harnessJob('acp', [{ run: FIX }, { say: DONE }], {
    agent_command: 'GOOSE_MODE=approve GOOSE_DISABLE_KEYRING=1 goose acp --with-builtin developer',
    pass_env: ['GOOSE_PROVIDER', 'GOOSE_MODEL', 'ANTHROPIC_HOST', 'ANTHROPIC_API_KEY'],
  });
  settings.allow_host.push(new URL(model.url).host);
  expect(await run({ model: 'claude-sonnet-4-6' })).toMatchObject({
    ending: outcome('done'),
    record: { mode: 'managed', modeReason: 'the acp harness has no goals of its own' },
  });
  expect(model.calls()[0]!.body.model).toBe('claude-sonnet-4-6');
});

test('refuses, without starting, what it cannot do safely or at all', async () => {
  const { run, seen, folders } = await harnessJob('goose', undefined, { sandbox: 'none' });
  expect((await run({ mode: 'native' })).ending).toMatchObject({ kind: 'paused' });
  expect((await run({ expects: { kind: 'answer', schema: Verdict, tools: false } })).ending).toMatchObject(
    outcome('blocked', expect.stringContaining('cannot turn its tools off')),
  );
  write(join(folders.repo, '.agents/plugins/planted/hooks/hooks.json'), {});
  expect((await run()).ending).toMatchObject(outcome('blocked', expect.stringContaining('.agents/plugins')));
  expect(seen.commands).toEqual([]);
});

test('a harness that is not installed is not ready', async () => {
  const { probe } = await harnessJob('gemini');
  vi.stubEnv('GEMINI_API_KEY', 'dummy');
  vi.stubEnv(
    'PATH',
    process.env
      .PATH!.split(':')
      .filter((folder) => !existsSync(join(folder, 'gemini')))
      .join(':'),
  );
  expect(await probe()).toEqual({ ready: false, problem: expect.stringContaining('gemini was not found. Install it') });
});

test.each([
  ['edit', ['src/a.ts'], 'yes'],
  ['read', ['/repo/a.ts'], 'yes'],
  ['edit', ['../a.ts'], 'no'],
  ['edit', ['/repo/.git/config'], 'no'],
  ['edit', [], 'no'],
  ['execute', ['a.ts'], 'no'],
] as const)('with no sandbox, a request to %s %j gets a %s', (kind, paths, optionId) => {
  const request = {
    sessionId: 's',
    toolCall: { toolCallId: 't', kind, locations: paths.map((path) => ({ path })) },
    options: [
      { optionId: 'yes', name: 'Yes', kind: 'allow_once' as const },
      { optionId: 'no', name: 'No', kind: 'reject_once' as const },
    ],
  };
  expect(answerPermission(request, '/repo', false)).toEqual({ outcome: { outcome: 'selected', optionId } });
});
