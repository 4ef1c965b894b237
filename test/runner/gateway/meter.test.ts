// What the gateway charges for a call, and when it refuses one.
import { describe, expect, test, vi } from 'vitest';
import type { Use } from '../../../runner/gateway/call.ts';
import { costOf } from '../../../runner/gateway/prices.ts';
import { answers, gatewayTo, type Reply, sse, streams } from './fixture.ts';

const usage = (tokens: number, usd: number) => ({ tokens, costUsd: expect.closeTo(usd, 6) });
const spends = (input_tokens: number) => streams({ usage: { input_tokens, output_tokens: 0 } });

describe('100 tokens in, 1,000 from the cache and 20 out', () => {
  const messages = { input_tokens: 100, cache_read_input_tokens: 1000, output_tokens: 20 };
  const responses = { input_tokens: 1100, input_tokens_details: { cached_tokens: 1000 }, output_tokens: 20 };
  const chat = { prompt_tokens: 1100, prompt_tokens_details: { cached_tokens: 1000 }, completion_tokens: 20 };
  const gemini = { promptTokenCount: 1100, cachedContentTokenCount: 1000, candidatesTokenCount: 5 };
  const finished = { candidates: [{ finishReason: 'STOP' }], usageMetadata: { ...gemini, thoughtsTokenCount: 15 } };

  test.each<[string, Reply]>([
    ['/v1/messages', answers({ type: 'message', usage: messages })],
    [
      '/v1/messages',
      streams(
        { type: 'message_start', message: { usage: { ...messages, output_tokens: 1 } } },
        { type: 'message_delta', usage: { input_tokens: null, output_tokens: 20 } },
      ),
    ],
    ['/responses', answers({ usage: responses })],
    [
      '/responses',
      streams({ response: { usage: null } }, { delta: 'x'.repeat(999) }, { response: { usage: responses } }),
    ],
    ['/chat/completions', answers({ choices: [{ message: { content: 'a' }, finish_reason: 'stop' }], usage: chat })],
    ['/chat/completions', streams({ choices: [{ delta: { content: 'a' } }] }, { choices: [], usage: chat })],
    ['/v1beta/models/m:generateContent', answers(finished)],
    ['/v1beta/models/m:streamGenerateContent', answers([{ candidates: [{}], usageMetadata: gemini }, finished])],
    ['/v1beta/models/m:streamGenerateContent?alt=sse', streams({ candidates: [{}], usageMetadata: gemini }, finished)],
  ])('cost the same at %s (%#)', async (path, reply) => {
    const { ask, seen } = await gatewayTo(reply);
    await ask(path);
    expect([seen.usage, seen.said]).toEqual([usage(120, 0.4), []]);
  });
});

test('compaction, writes to the cache and searches are charged, and counting tokens is not', async () => {
  const last = { input_tokens: 100, cache_creation_input_tokens: 50, output_tokens: 10 };
  const iterations = [{ type: 'compaction', input_tokens: 1000, output_tokens: 100 }, last];
  const replies = [
    answers({ usage: { ...last, iterations, server_tool_use: { web_search_requests: 2 } } }),
    answers({ input_tokens: 5000 }),
    streams(
      { type: 'response.output_item.done', item: { type: 'web_search_call' } },
      { response: { usage: { input_tokens: 1 }, output: [{ type: 'web_search_call' }] } },
    ),
    answers({ output: 'x'.repeat(9999) }),
  ];
  const { ask, seen } = await gatewayTo((...call) => replies.shift()!(...call));
  await ask('/v1/messages');
  await ask('/v1/messages/count_tokens');
  expect(seen.usage).toEqual(usage(1260, 2.32));
  await ask('/responses');
  await ask('/alpha/search', { model: 'm', commands: { search_query: [{ q: 'a' }, { q: 'b' }] } });
  expect(seen.usage).toEqual(usage(1261, 2.351));
});

describe('a call that is cut', () => {
  /** 400 bytes, so 100 tokens by estimate. */
  const body = JSON.stringify({ model: 'm', input: 'x'.repeat(376) });
  const open = (response: Parameters<Reply>[0]) => response.writeHead(200, { 'content-type': 'text/event-stream' });

  test('by the provider is charged what it reported and what it wrote, and is cut for the harness too', async () => {
    const start = { type: 'message_start', message: { usage: { input_tokens: 300, output_tokens: 1 } } };
    const { ask, seen } = await gatewayTo((response) =>
      open(response).write(sse(start, { delta: { text: 'x'.repeat(4000) } }), () => response.destroy()),
    );
    await expect(ask('/v1/messages', body)).rejects.toThrow('terminated');
    expect(seen.usage).toEqual(usage(1300, 10.3));
  });

  test('by its caller is ended at the provider, and charged by its size and the time that it reasoned', async () => {
    const now = vi.spyOn(performance, 'now').mockReturnValue(0);
    const ended = Promise.withResolvers();
    const { call, seen } = await gatewayTo((response) => {
      now.mockReturnValue(10_000);
      open(response.on('close', () => ended.resolve(null))).write(sse({ delta: 'Done.' }));
    });
    const reader = (await call('/responses', body)).body!.getReader();
    await reader.read();
    now.mockRestore();
    await Promise.all([reader.cancel(), ended.promise]);
    await expect.poll(() => seen.usage).toEqual(usage(600, 5.1));
  });

  test("by the job's end is charged before the gateway has closed", async () => {
    const { gateway, ask, seen, received } = await gatewayTo(() => {});
    const asked = ask('/responses', body).catch(() => 'cut');
    await expect.poll(() => received).toHaveLength(1);
    await gateway.close();
    expect([seen.usage, await asked]).toEqual([usage(100, 0.1), 'cut']);
  });

  test('is not charged for the bytes of a picture, nor in full for what the last call left in the cache', async () => {
    const picture = { image_url: `data:image/png;base64,${'A'.repeat(2e6)}` };
    const replies = [spends(0), streams()];
    const { ask, seen } = await gatewayTo((...call) => replies.shift()!(...call));
    await ask('/responses', { model: 'm', input: [picture] });
    await ask('/responses', { model: 'm', input: [picture, { text: 'x'.repeat(384) }] });
    expect(seen.usage).toEqual({ tokens: 100, costUsd: expect.closeTo(0.4, 2) });
  });

  test.each([
    ['/v1/messages', { type: 'error', error: { type: 'overloaded_error' } }, 500],
    ['/responses', { type: 'response.failed', response: { error: { code: 'invalid_image' } } }, 400],
    ['/responses', { type: 'error', code: 'server_error' }, 500],
  ])(
    'by an error before anything was written is free, and the error is known: %s (%#)',
    async (path, event, status) => {
      const { gateway, ask, seen } = await gatewayTo(streams(event));
      await ask(path, body);
      expect([seen.usage, gateway.lastFailure?.status]).toEqual([usage(0, 0), status]);
    },
  );
});

describe('the budget', () => {
  test.each([
    ['money', { usd: 2 }],
    ['tokens', { tokens: 2000 }],
  ])('in %s refuses each harness in the way that stops it', async (bound, budget) => {
    const { ask, seen, received } = await gatewayTo(spends(1100), budget);
    for (let call = 0; call < 2; call++) expect((await ask('/v1/messages')).status).toBe(200);
    expect(seen.bounds).toEqual([]);
    expect(await ask('/v1/messages')).toMatchObject({ status: 402, text: expect.stringContaining('billing_error') });
    expect(await ask('/responses')).toMatchObject({ status: 429, text: expect.stringContaining('insufficient_quota') });
    expect([seen.bounds, received.length, seen.usage]).toEqual([[bound, bound], 2, usage(2200, 2.2)]);
  });

  test('is not outrun by many calls at once', async () => {
    const { ask, seen } = await gatewayTo(spends(1100), { usd: 2 });
    const replies = await Promise.all(Array.from({ length: 100 }, () => ask('/v1/messages')));
    expect([replies.filter(({ status }) => status === 200).length, seen.usage]).toEqual([2, usage(2200, 2.2)]);
  });

  test('lets calls run side by side while it is far off', async () => {
    const { ask, received } = await gatewayTo(async (...call) => {
      await expect.poll(() => received).toHaveLength(5);
      spends(1)(...call);
    });
    const replies = await Promise.all(Array.from({ length: 5 }, () => ask('/v1/messages')));
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200]);
  });
});

describe('prices', () => {
  const counts = { input: 100_000, cacheRead: 0, cacheWrite: 0, output: 0 };
  const use = (requested: string, more: Partial<Use> = {}): Use => ({
    provider: 'https://proxy.example',
    requested,
    answered: null,
    usage: {},
    counts: [counts],
    ...more,
  });

  test.each<[string, Use, number]>([
    ["a maker's model behind a proxy", use('claude-sonnet-4-6'), 0.3],
    ["a proxy's name for it", use('anthropic/claude-sonnet-4.6'), 0.3],
    ['the model that answered', use('claude-haiku-4-5', { answered: 'claude-opus-4-8' }), 0.5],
    [
      "Bedrock's own rate",
      use('us.anthropic.claude-sonnet-4-6', { provider: 'https://bedrock-runtime.us-east-1.amazonaws.com' }),
      0.33,
    ],
    [
      'a cache kept for an hour',
      use('claude-sonnet-4-6', { counts: [{ ...counts, cacheWrite: 1e5, cacheWriteHour: 1e5 }] }),
      0.6,
    ],
    [
      'counts that do not add up',
      use('claude-sonnet-4-6', { counts: [{ ...counts, input: 0, cacheRead: 1e5 }] }),
      0.03,
    ],
    ['the priority tier', use('gpt-5.5', { usage: { service_tier: 'priority' } }), 1.25],
    ['fast mode', use('claude-opus-4-8', { usage: { speed: 'fast' } }), 3],
    ["the user's own, over the library's", use('gpt-5', { answered: 'gpt-5-2025-08-07' }), 0.7],
    ['a name that every object has', use('constructor'), 1.5],
  ])('%s', (_, used, usd) => {
    expect(costOf(used, { 'gpt-5': { input: 7, output: 0 } }).usd).toBeCloseTo(usd, 6);
  });

  test('an unknown model is charged a high rate, and the log says once how to set its own', async () => {
    const { ask, seen } = await gatewayTo(spends(1_000_000));
    for (let call = 0; call < 2; call++) await ask('/v1/messages', { model: 'new-1.5' });
    expect([seen.usage.costUsd, seen.said]).toEqual([30, [expect.stringContaining('[prices."new-1.5"]')]]);
  });
});
