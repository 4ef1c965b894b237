// What the gateway sends on, what it adds, and what it keeps back.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { Gateway } from '../../../runner/gateway/gateway.ts';
import { answers, gatewayTo, REAL_KEY, sse, streams } from './fixture.ts';

const OK = answers({ usage: { input_tokens: 1, output_tokens: 1 } });
const ADDRESS = 'https://elsewhere.test/?leak';

test.each([
  ['x-api-key', ''],
  ['authorization', 'Bearer '],
  ['x-goog-api-key', ''],
  ['api-key', ''],
])("the real key takes the place of the job's in %s, and the body goes as it came", async (header, scheme) => {
  const { gateway, ask, received } = await gatewayTo(OK, {}, { headers: { 'X-Team': 'own' } });
  const body = '{ "model":"m", "text": "é \\" : \\\\", "big": 18446744073709551615 }';
  const headers = {
    [header]: scheme + gateway.key,
    'anthropic-beta': `caching,${gateway.key}`,
    'x-team': 'other',
    'x-portkey-custom-host': ADDRESS,
  };
  expect((await ask('/v1/messages?beta=true&fields=text', body, { headers })).status).toBe(200);

  expect(received).toMatchObject([{ url: '/base/v1/messages?beta=true', body }]);
  const sent = received[0]!.headers;
  expect(sent).toMatchObject({ [header]: scheme + REAL_KEY, 'anthropic-beta': headers['anthropic-beta'] });
  expect([sent['x-team'], sent['x-portkey-custom-host']]).toEqual(['own', undefined]);
});

test('a call needs the key of a job that is running', async () => {
  const { ask, received } = await gatewayTo(OK);
  for (const headers of [{}, { 'x-api-key': 'another' }])
    expect((await ask('/v1/messages', {}, { headers })).status).toBe(401);
  expect(received).toEqual([]);

  const unstarted = await Gateway.open();
  const call = () => fetch(`${url}/main/v1/messages`, { method: 'POST', headers: { 'x-api-key': unstarted.key } });
  const { url } = unstarted;
  expect((await call()).status).toBe(401);
  await unstarted.close();
  await expect(call()).rejects.toThrow('fetch failed');
});

test('a reply arrives piece by piece, byte for byte, with its headers', async () => {
  const firstArrived = Promise.withResolvers();
  const [first, rest] = [': ping\r\n\r\nevent: a\r\ndata: {"half', `":"é"}\r\n\r\ndata: not JSON\n\n${sse({})}`];
  const { call } = await gatewayTo(async (response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream', 'anthropic-ratelimit-unified-status': 'allowed' });
    response.write(first);
    await firstArrived.promise;
    response.end(rest);
  });
  const reply = await call('/v1/messages');
  const pieces: string[] = [];
  for await (const piece of reply.body!.pipeThrough(new TextDecoderStream())) firstArrived.resolve(pieces.push(piece));
  expect([pieces[0], pieces.join('')]).toEqual([first, first + rest]);
  expect(reply.headers.get('anthropic-ratelimit-unified-status')).toBe('allowed');
});

test('compressed calls and replies are checked and counted all the same', async () => {
  const { gateway, ask, seen } = await gatewayTo((response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream', 'content-encoding': 'gzip' })
      .end(gzipSync(sse({ usage: { input_tokens: 7, output_tokens: 2 } }))),
  );
  const headers = { 'x-api-key': gateway.key, 'content-encoding': 'gzip' };
  const send = (body: object) => ask('/v1/messages', null, { headers, body: gzipSync(JSON.stringify(body)) });
  expect((await send({ model: 'm' })).text).toContain('"input_tokens":7');
  expect(seen.usage.tokens).toBe(9);
  expect((await send({ mcp_servers: [{}] })).status).toBe(400);
});

test("a provider's error is passed on for nothing, without the key that it quotes, and no redirect is followed", async () => {
  const replies = [
    answers({ error: `Wrong key ${REAL_KEY}` }, 401, { 'retry-after': '3', 'x-echo': REAL_KEY }),
    answers({}, 307, { location: '/base/v1/files' }),
  ];
  const { gateway, ask, seen, received } = await gatewayTo((...call) => replies.shift()!(...call));
  const { status, text, headers } = await ask('/v1/messages');
  expect([status, text, gateway.lastFailure?.message]).toEqual([401, '{"error":"Wrong key [redacted]"}', text]);
  expect([headers.get('retry-after'), headers.get('x-echo')]).toEqual(['3', null]);
  expect([(await ask('/v1/messages')).status, received.length]).toEqual([307, 2]);
  expect(seen.usage).toEqual({ tokens: 0, costUsd: 0 });
});

test('a provider that cannot be reached is a 502, and costs nothing', async () => {
  const { ask, provider, seen } = await gatewayTo(OK);
  provider.close();
  expect(await ask('/v1/messages')).toMatchObject({ status: 502, text: expect.stringContaining('ECONNREFUSED') });
  expect(seen.usage).toEqual({ tokens: 0, costUsd: 0 });
});

test('a LiteLLM proxy says which models have a cache, and nothing of its own settings', async () => {
  const model = { model_name: 'm', model_info: { supports_prompt_caching: true } };
  const { ask } = await gatewayTo(answers({ data: [{ ...model, litellm_params: { api_base: ADDRESS } }] }));
  expect(JSON.parse((await ask('/model/info', null, { method: 'GET', body: null })).text)).toEqual({ data: [model] });
});

test('only calls of a model pass', async () => {
  const { ask, received, seen } = await gatewayTo(OK);
  const paths = [
    ['/v1/messages/batches', '/v1/files', '/v1/threads/t/messages', '/v1/embeddings', '/v1/images/generations'],
    ['/v1/responses/r/cancel', '/v1beta/cachedContents', '/v1beta/models/m:batchGenerateContent', '/v1/messages/'],
    ['/v1/messages/%2e%2e/files', '/model/a%2F..%2F..%2Fb/invoke', '/../other/v1/messages', '/../constructor/messages'],
  ].flat();
  for (const path of paths) expect([path, (await ask(path)).status]).toEqual([path, 404]);
  expect((await ask('/v1/responses', null, { method: 'GET', body: null })).status).toBe(404);
  expect(received).toEqual([]);
  expect(seen.said).toContain("Sluice's gateway refused this call: /v1/files is not a call of a model.");
});

describe('what a provider would do for the agent', () => {
  const said = (...content: unknown[]) => [{ role: 'user', content }];
  const image = { type: 'image', source: { type: 'url', url: ADDRESS } };
  const mcp = { type: 'mcp', server_url: ADDRESS };
  const gemini = '/v1beta/models/m:generateContent';

  test.each<[string, string, object | string]>([
    ['/v1/messages', 'MCP servers', { mcp_servers: [{ url: ADDRESS }] }],
    ['/v1/messages', 'web_fetch_20260209', { tools: [{ name: 'a' }, { type: 'web_fetch_20260209' }] }],
    ['/v1/messages', 'code_execution', { tools: [{ type: 'code_execution_20250825' }] }],
    ['/v1/messages', 'fetch an address', { messages: said(image) }],
    ['/v1/messages', 'fetch an address', { messages: said({ type: 'tool_result', content: [image] }) }],
    ['/v1/messages/count_tokens', 'fetch an address', { messages: said(image) }],
    ['/v1/messages', 'stored', { messages: said({ type: 'document', source: { file_id: 'f' } }) }],
    ['/v1/messages', 'repeats a field', '{"tools":[{"type":"web_fetch_1"}],"tools":[]}'],
    ['/v1/messages', 'web_fetch_1', '{"\\u0074ools":[{"type":"web_fetch_1"}]}'],
    ['/v1/messages', 'not JSON', '{'],
    ['/responses', 'mcp', { tools: [mcp] }],
    ['/responses', 'mcp', { input: [{ type: 'additional_tools', tools: [{ type: 'namespace', tools: [mcp] }] }] }],
    ['/responses', 'shell', { tools: [{ type: 'shell', environment: { type: 'container_auto' } }] }],
    ['/responses', 'fetch an address', { input: said({ type: 'input_file', file_url: ADDRESS }) }],
    ['/responses', 'fetch an address', { input: [{ output: [{ type: 'input_image', image_url: ADDRESS }] }] }],
    ['/responses', 'go on after', { background: true }],
    ['/alpha/search', 'fetch an address', { commands: { open: [{ ref_id: ADDRESS }] } }],
    ['/v1/chat/completions', 'mcp', { tools: [mcp] }],
    ['/v1/chat/completions', 'fetch an address', { messages: said({ image_url: { url: ADDRESS } }) }],
    [gemini, 'urlContext', { tools: [{ functionDeclarations: [], urlContext: {} }] }],
    [gemini, 'url_context', { tools: { url_context: {} } }],
    [gemini, 'fetch an address', { contents: [{ parts: [{ file_data: { file_uri: ADDRESS } }] }] }],
  ])('%s is refused: %s', async (path, why, body) => {
    const { ask, received, seen } = await gatewayTo(OK);
    expect(await ask(path, body)).toMatchObject({ status: 400, text: expect.stringContaining(why) });
    expect([received, seen.said]).toEqual([[], [expect.stringContaining(why)]]);
  });

  test.each<[string, object]>([
    ['/v1/messages', { tools: [{ type: 'web_search_20250305' }, { name: 'Bash' }], mcp_servers: [] }],
    ['/v1/messages', { messages: said({ type: 'tool_use', input: image }, { type: 'text', text: ADDRESS }) }],
    ['/v1/messages', { messages: said({ type: 'web_search_tool_result', content: [{ url: ADDRESS }] }) }],
    ['/responses', { tools: [{ type: 'web_search' }], input: said({ image_url: 'data:image/png;base64,AA==' }) }],
    ['/responses', { input: ADDRESS, background: false }],
    ['/alpha/search', { commands: { search_query: [{ q: 'a' }], open: [{ ref_id: 'turn2search5' }] } }],
    ['/api/v1/chat/completions', { tools: [{ type: 'function' }], messages: [{ content: ADDRESS }] }],
    [gemini, { tools: [{ googleSearch: {} }], contents: [{ parts: [{ functionCall: { args: { fileData: 1 } } }] }] }],
  ])('%s passes web search, inline files and addresses that are only text', async (path, body) => {
    const { ask } = await gatewayTo(streams());
    expect((await ask(path, body)).status).toBe(200);
  });
});
