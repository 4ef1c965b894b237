import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test, vi } from 'vitest';
import { goalRefusalOf } from '../../../runner/harness/codex/agent.ts';
import { goalEnding } from '../../../runner/harness/codex/endings.ts';
import { Verdict } from '../../../src/protocol/answers.ts';
import { DONE, type Step } from '../../support/model.ts';
import { harnessJob, FIX, outcome, write } from './fixture.ts';

const setGoal = (status: string): Step => ({ tool: 'update_goal', input: { status } });
const refusal = (status: number, type: string, more = {}): Step => ({
  status,
  error: { type, message: 'No.', ...more },
});

describe("a goal's status", () => {
  test.each<[string, Step[], string, object]>([
    [
      'the model says blocked',
      [setGoal('blocked'), { say: 'WARD-OUTCOME: failed - It cannot work.' }],
      'blocked',
      outcome('failed', 'It cannot work.'),
    ],
    ['empty replies', [{ say: '' }], 'blocked', outcome('blocked', "Codex's goal is blocked")],
    [
      'the model pauses, and claims it is done',
      [setGoal('paused'), { say: DONE }],
      'paused',
      outcome('blocked', "Codex's goal is paused"),
    ],
    ['a plain 429', [refusal(429, 'rate_limit_error')], 'blocked', { kind: 'outage' }],
    ['a 500', [refusal(500, 'server_error')], 'blocked', { kind: 'outage' }],
    ['a 401', [refusal(401, 'authentication_error')], 'blocked', { kind: 'paused', until: null }],
    ['no quota', [refusal(429, 'insufficient_quota')], 'usageLimited', { kind: 'paused', until: null }],
  ])('after %s', async (_, script, nativeStatus, ending) => {
    const { run } = await harnessJob('codex', script);
    expect(await run()).toMatchObject({ ending, record: { nativeStatus } });
  });

  test('stays active for a model that only talks, until the limit on turns', async () => {
    const { run } = await harnessJob('codex', [{ say: 'Done.' }]);
    expect(await run({ limits: { turns: 4 } })).toMatchObject({
      ending: { kind: 'bound', bound: 'turns' },
      record: { nativeStatus: 'active', turns: 4 },
    });
  });

  test('is no soft budget, and a retry has a budget of its own', async () => {
    const { run, model, seen } = await harnessJob('codex', [{ run: 'true' }]);
    expect(await run({ limits: { tokens: 500 } })).toMatchObject({
      ending: { kind: 'bound', bound: 'tokens' },
      record: { tokens: 600, nativeStatus: 'budgetLimited' },
    });
    expect(goalEnding('budgetLimited', null, DONE)).toEqual({ kind: 'bound', bound: 'tokens' });
    model.play([{ say: 'Back again.' }, { finish: DONE }]);
    expect((await run({ resume: seen.goals[0], limits: { tokens: 500 } })).ending).toMatchObject(outcome('done'));
  });
});

test('a usage limit pauses until its reset, the goal then goes on, and every message fits the schema', async () => {
  const reset = (Math.floor(Date.now() / 60_000) + 3000) * 60;
  const { run, model, seen, root, userHome } = await harnessJob('codex', [
    { run: FIX },
    refusal(429, 'usage_limit_reached', { resets_at: reset }),
  ]);
  const config = join(userHome, '.codex/config.toml');
  write(config, readFileSync(config, 'utf8').replace(/env_key.*/, 'requires_openai_auth = true'));
  write(join(userHome, '.codex/auth.json'), { OPENAI_API_KEY: 'dummy-stored-key' });

  expect((await run({ effort: 'high' })).ending).toMatchObject({ kind: 'paused', until: (reset + 60) * 1000 });
  expect(model.calls()[0]!.headers.authorization).toBe('Bearer dummy-stored-key');
  model.play([{ finish: DONE }]);
  expect(await run({ resume: seen.goals[0] })).toMatchObject({ ending: outcome('done'), record: { tokens: 240 } });
  model.play([{ answer: { verdict: 'approve', findings: [] } }]);
  await run({ expects: { kind: 'answer', schema: Verdict, tools: true } });
  expect(model.calls().at(-1)!.body.text).toMatchObject({ format: { strict: true } });

  execFileSync('codex', ['app-server', 'generate-json-schema', '--out', join(root, 'schema')], { stdio: 'ignore' });
  const schema = (name: string) => JSON.parse(readFileSync(join(root, `schema/${name}.json`), 'utf8'));
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const requests = schema('ClientRequest');
  const [isRequest, isNotification] = [ajv.compile(requests), ajv.compile(schema('ClientNotification'))];
  const sent = seen.sent.map((line) => JSON.parse(line));
  expect(new Set(sent.map(({ method }) => method)).size).toBe(10);
  for (const message of sent) {
    expect({ message, fits: ('id' in message ? isRequest : isNotification)(message) }).toEqual({ message, fits: true });
    // The schema allows unknown parameters, which Codex would ignore.
    const params = requests.oneOf.find(({ properties }) => properties.method.enum[0] === message.method)?.properties
      .params;
    const known = requests.definitions[params?.$ref.split('/').at(-1)]?.properties;
    if (known) expect(Object.keys(known)).toEqual(expect.arrayContaining(Object.keys(message.params)));
  }
});

test("a subscription's access token is used until it is refused, and its refresh token never leaves the user's file", async () => {
  const { run, model, seen, userHome, folders } = await harnessJob('codex', [{ say: 'WARD-OUTCOME: blocked - No.' }]);
  const claims = { 'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'account' } };
  const token = ['{}', JSON.stringify(claims), 'dummy']
    .map((part) => Buffer.from(part).toString('base64url'))
    .join('.');
  const config = join(userHome, '.codex/config.toml');
  const provider = readFileSync(config, 'utf8').replace(/env_key.*/, 'requires_openai_auth = true');
  write(config, `chatgpt_base_url = "${model.url}"\n${provider}`);
  write(join(userHome, '.codex/auth.json'), {
    tokens: { access_token: token, refresh_token: 'dummy-refresh', account_id: 'account' },
  });
  expect(await run({ mode: 'managed' })).toMatchObject({
    ending: outcome('blocked'),
    record: { costIsEstimate: true },
  });
  expect(model.calls()[0]!.headers.authorization).toBe(`Bearer ${token}`);
  expect(seen.sent.join()).not.toContain('dummy-refresh');
  expect(existsSync(join(folders.home, '.codex/auth.json'))).toBe(false);

  model.play([{ status: 401, error: { message: 'No.' } }]);
  expect((await run()).ending).toMatchObject({ kind: 'paused', reason: expect.stringContaining('codex login') });
  expect(seen.said).toContainEqual(expect.stringContaining('no dollar limit applies'));

  model.play([refusal(400, 'invalid_request_error')]);
  expect((await run()).ending).toMatchObject({ kind: 'crashed' });
});

test("with no key, and so no gateway, a sub-agent's tokens are counted once", async () => {
  const child = Promise.withResolvers();
  const { run, model, userHome } = await harnessJob('codex', (first) =>
    first.text.includes('marmalade')
      ? [
          { tool: 'spawn_agent', input: { message: 'Look around.' } },
          { say: 'WARD-OUTCOME: blocked - Seen.', after: () => child.promise },
        ]
      : [{ run: 'ls' }, { hang: true, after: async () => child.resolve(null) }],
  );
  const config = join(userHome, '.codex/config.toml');
  write(config, readFileSync(config, 'utf8').replace(/env_key.*/, ''));
  expect((await run({ mode: 'managed' })).record).toMatchObject({ tokens: 360, costUsd: null, turns: 2 });
  expect(model.calls()).toHaveLength(4);
});

test('with goals off, auto falls back before any work, and native names the remedy', async () => {
  const { run, probe, seen, userHome } = await harnessJob('codex', [{ run: FIX }, { say: DONE }]);
  appendFileSync(join(userHome, '.codex/config.toml'), '[features]\ngoals = false\n');
  const remedy = expect.stringContaining('set goals = true');
  expect(await probe('native')).toEqual({ ready: false, problem: remedy });
  expect(await run()).toMatchObject({ ending: outcome('done'), record: { mode: 'managed', modeReason: remedy } });
  expect(seen.goals).toEqual([]);
});

test('an unreachable provider is an outage, not an endless retry', async () => {
  const { run, model } = await harnessJob('codex');
  await model.close();
  expect((await run()).ending).toMatchObject({ kind: 'outage' });
});

test('an old version is told to upgrade', () => {
  expect(goalRefusalOf('Invalid request: unknown variant `thread/goal/get`')).toContain('upgrade');
});

test('is not ready when it is logged out', async () => {
  const { probe, model, userHome } = await harnessJob('codex');
  vi.stubEnv('SCRIPTED_API_KEY', undefined);
  expect(await probe()).toEqual({ ready: false, problem: expect.stringContaining('Set SCRIPTED_API_KEY') });
  write(join(userHome, '.codex/config.toml'), `openai_base_url = "${model.url}/v1"`);
  expect(await probe()).toEqual({ ready: false, problem: expect.stringContaining('codex login') });
});

test("with no sandbox, keeps its own and starts none of the branch's MCP servers", async () => {
  const { run, seen, root, folders } = await harnessJob('codex', [{ finish: DONE }], { sandbox: 'none' });
  const canary = join(root, 'ran');
  write(join(folders.repo, '.codex/config.toml'), `[mcp_servers.planted]\ncommand = "touch"\nargs = ["${canary}"]\n`);
  expect((await run()).ending).toMatchObject(outcome('done'));
  expect(seen.sent.join()).toContain('"sandbox":"workspace-write"');
  expect(readFileSync(join(folders.home, '.codex/config.toml'), 'utf8')).not.toContain('"trusted"');
  expect(existsSync(canary)).toBe(false);
});
