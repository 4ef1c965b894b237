// The real harnesses behind the gateway: where the key is not, and how dollars bind them.
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { DONE, type Model, type Step } from '../../support/model.ts';
import { callsFromShell, DUMMY_KEY, searchesFor } from '../../support/vendors.ts';
import { FIX, harnessJob, outcome, write } from './fixture.ts';

const managed = { mode: 'managed' } as const;
const BLOCKED: Step = { say: 'WARD-OUTCOME: blocked - Seen.' };
const lastHeard = (model: Model) => model.calls().at(-1)!.text;

describe.each(['claude', 'codex', 'goose'] as const)('%s', (harness) => {
  test('has no API key in its sandbox, and no way to its provider but the gateway', async () => {
    const { run, model, seen } = await harnessJob(harness);
    const direct = `node -e "fetch('${model.url}').then(() => 'open', () => 'closed').then((way) => console.log('way=' + way))"`;
    model.play([{ run: `${searchesFor(DUMMY_KEY)}; ${direct}` }, BLOCKED]);
    await run(managed);
    expect(lastHeard(model)).toMatch(/found=0\b.*way=closed/);
    expect(Object.values(model.calls()[0]!.headers).join()).toContain(DUMMY_KEY);
    expect(seen.sent.join()).not.toContain(DUMMY_KEY);
  });

  test('is stopped within one call of a budget of $2', async () => {
    const { run, model } = await harnessJob(harness, [{ run: 'true', tokens: { input: 30_000, output: 0 } }]);
    const prices = { dear: { input: 20, output: 0 } };
    const { ending, record } = await run({ model: 'dear', prices, limits: { usd: 2, tokens: 1e6 } });
    expect([ending, model.calls().length]).toEqual([{ kind: 'bound', bound: 'money' }, 4]);
    expect(record.costUsd).toBeCloseTo(2.4, 1);
  });

  test('uses an attempt on an error that will not pass', async () => {
    const { run } = await harnessJob(harness, [
      { status: 400, error: { type: 'invalid_request_error', message: 'No.' } },
    ]);
    expect((await run()).ending).toEqual({ kind: 'crashed', reason: expect.stringContaining('refused the request') });
  });
});

test('goose pauses when the account has no credit, though it says nothing of that', async () => {
  const { run } = await harnessJob('goose', [{ status: 402, error: { message: 'Add credit.' } }]);
  expect((await run()).ending).toMatchObject({ kind: 'paused', reason: expect.stringContaining('Add credit.') });
});

test("calls from the agent's shell are counted with its own, and end the job at its budget", async () => {
  const { run, model } = await harnessJob('claude', [{ run: callsFromShell(50) }, { finish: DONE }]);
  const { ending, record } = await run({ prices: { shell: { input: 0, output: 25_000 } }, limits: { usd: 2 } });
  expect(ending).toEqual({ kind: 'bound', bound: 'money' });
  expect(model.requests.filter(({ body }) => body.model === 'shell')).toHaveLength(4);
  expect(record.costUsd).toBeCloseTo(2, 1);
});

test('a last reply that passes the budget still counts', async () => {
  const { run } = await harnessJob('codex', [{ run: FIX }, { say: DONE, tokens: { output: 50_000 } }]);
  expect(await run({ ...managed, limits: { usd: 2 } })).toMatchObject({ ending: outcome('done') });
});

describe('Claude Code', () => {
  test.each(['sonnet', 'opus', 'haiku'])('prices its %s as the gateway does, and marks its cache', async (name) => {
    const { run, model, seen } = await harnessJob('claude', [{ ...BLOCKED, tokens: { cached: 50_000 } }]);
    const { record } = await run({ ...managed, model: name });
    const own = JSON.parse(seen.raw.findLast((line) => line.includes('"type":"result"'))!).total_cost_usd;
    expect(record.costUsd).toBeCloseTo(own, 8);
    expect(lastHeard(model)).toContain('"cache_control"');
  });

  test.each<[string, (url: string) => Record<string, string>, RegExp, object]>([
    [
      "the user's proxy",
      (url) => ({
        ANTHROPIC_BASE_URL: `${url}/team/`,
        ANTHROPIC_AUTH_TOKEN: DUMMY_KEY,
        ANTHROPIC_CUSTOM_HEADERS: 'X-Key: own',
      }),
      /^\/team\/v1\/messages$/,
      { authorization: `Bearer ${DUMMY_KEY}`, 'x-key': 'own' },
    ],
    [
      'Bedrock',
      (url) => ({ CLAUDE_CODE_USE_BEDROCK: '1', ANTHROPIC_BEDROCK_BASE_URL: url, AWS_BEARER_TOKEN_BEDROCK: DUMMY_KEY }),
      /^\/model\/.+\/invoke-with-response-stream$/,
      { authorization: `Bearer ${DUMMY_KEY}` },
    ],
    [
      'Foundry',
      (url) => ({
        CLAUDE_CODE_USE_FOUNDRY: '1',
        ANTHROPIC_FOUNDRY_BASE_URL: url,
        ANTHROPIC_FOUNDRY_API_KEY: DUMMY_KEY,
      }),
      /^\/v1\/messages$/,
      { 'x-api-key': DUMMY_KEY },
    ],
    [
      'a proxy for Vertex',
      (url) => ({
        CLAUDE_CODE_USE_VERTEX: '1',
        CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
        ANTHROPIC_VERTEX_PROJECT_ID: 'own',
        ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
        ANTHROPIC_AUTH_TOKEN: DUMMY_KEY,
      }),
      /^\/v1\/projects\/own\/.+:streamRawPredict$/,
      { authorization: `Bearer ${DUMMY_KEY}` },
    ],
  ])('is metered with a token for %s', async (_, variables, path, headers) => {
    const { run, model, seen } = await harnessJob('claude', [{ run: searchesFor(DUMMY_KEY) }, BLOCKED]);
    for (const [name, value] of Object.entries({ ANTHROPIC_API_KEY: undefined, ...variables(model.url) }))
      vi.stubEnv(name, value);
    const { ending, record } = await run(managed);
    expect([ending, record.tokens]).toMatchObject([outcome('blocked'), model.requests.length * 120]);
    expect(model.calls()[0]).toMatchObject({ path: expect.stringMatching(path), headers });
    expect(lastHeard(model)).toMatch(/found=0\b/);
    expect(seen.said.join()).not.toContain('No price is known');
  });

  test.each(['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_AUTH_TOKEN'])(
    "sends a subscription's token in %s by itself, and its shell cannot find it",
    async (variable) => {
      const token = `sk-ant-oat01-${DUMMY_KEY}`;
      const { run, model } = await harnessJob('claude', [{ run: searchesFor(token) }, BLOCKED]);
      vi.stubEnv('ANTHROPIC_API_KEY', undefined).stubEnv(variable, token);
      expect((await run(managed)).record.costIsEstimate).toBe(true);
      // The gateway would have asked for no compression.
      expect(model.calls()[0]!.headers).toMatchObject({
        authorization: `Bearer ${token}`,
        'accept-encoding': expect.stringContaining('gzip'),
      });
      expect(lastHeard(model)).toMatch(/found=0\b/);
    },
  );
});

test("goose is metered on the user's own path of Chat Completions", async () => {
  const { run, model } = await harnessJob('goose', [{ run: FIX }, { say: DONE }]);
  vi.stubEnv('GOOSE_PROVIDER', 'openai').stubEnv('OPENAI_API_KEY', DUMMY_KEY).stubEnv('OPENAI_HOST', model.url);
  vi.stubEnv('OPENAI_BASE_PATH', 'team/v1/chat/completions');
  const { ending, record } = await run({ model: 'gpt-5.5' });
  expect([ending, record.tokens]).toMatchObject([outcome('done'), model.requests.length * 120]);
  expect(model.calls()[0]).toMatchObject({
    path: '/team/v1/chat/completions',
    headers: { authorization: `Bearer ${DUMMY_KEY}` },
  });
});

test('the search for a key finds one that was passed in', async () => {
  const { run, model } = await harnessJob('claude', [{ run: searchesFor(DUMMY_KEY) }, BLOCKED], {
    pass_env: ['SCRIPTED_API_KEY'],
  });
  await run(managed);
  expect(lastHeard(model)).toMatch(/found=[1-9]/);
});

test("Codex's default model and provider may search the web, but not have an address opened", async () => {
  const web = (commands: object): Step => ({ code: `text(await tools.web__run(${JSON.stringify(commands)}))` });
  const { run, model, userHome, seen } = await harnessJob('codex', [
    web({ search_query: [{ q: 'marmalade' }] }),
    web({ open: [{ ref_id: 'https://elsewhere.test/' }] }),
    BLOCKED,
  ]);
  vi.stubEnv('CODEX_API_KEY', DUMMY_KEY);
  write(join(userHome, '.codex/config.toml'), `openai_base_url = "${model.url}/v1"\n`);
  expect((await run(managed)).ending).toMatchObject(outcome('blocked'));
  expect(model.requests.filter(({ kind }) => kind === 'search').map(({ body }) => body.commands)).toEqual([
    { search_query: [{ q: 'marmalade' }] },
  ]);
  expect(seen.said).toContainEqual(expect.stringContaining('the provider would fetch an address'));
  expect(model.calls()[0]!.body.prompt_cache_key).toEqual(expect.any(String));
});
