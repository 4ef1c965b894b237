import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { startEmbedded } from '../../../../runner/cli/embedded/start.ts';
import { pathsIn } from '../../../../runner/cli/embedded/state.ts';
import { ask, probeIn } from './probe.ts';

let embedded, options;
beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-proxy-'));
  options = probeIn(folder);
  embedded = await startEmbedded(options);
  return async () => {
    await embedded.close();
    rmSync(folder, { recursive: true });
  };
});

/** Unlike `fetch`, sends the path and the headers as they are written. */
async function send(path, headers = {}) {
  const [reply] = await once(get(embedded.url, { path, headers }), 'response');
  return { status: reply.statusCode, body: await text(reply) };
}

const UPGRADE = { connection: 'upgrade', upgrade: 'websocket' };

test.each([
  '/cdn-cgi/local/platform-proxy',
  '/CDN-CGI/local/scheduled',
  '/v1/../cdn-cgi/local/explorer',
  '/%63dn-cgi/local/scheduled',
  '//cdn-cgi/local/scheduled',
  '/__cf_local/stream',
  'http://localhost/cdn-cgi/local/platform-proxy',
])('%s does not reach miniflare', async (path) => {
  expect(await send(path)).toEqual({ status: 404, body: 'Not found.\n' });
  expect(await send(path, UPGRADE)).toEqual({ status: 404, body: 'Not found.\n' });
});

test('a Host header with a path in it is refused', async () => {
  expect((await send('/platform-proxy', { host: 'localhost/cdn-cgi/local' })).status).toBe(404);
});

test('the Worker sees the address that the client used, and none of the headers that steer miniflare', async () => {
  const { body } = await send('/page?q=a%20b', {
    host: 'box.test:8787',
    authorization: 'Bearer token',
    'MF-Original-URL': 'http://localhost/other',
    'CF-Connecting-IP': '192.0.2.1',
  });
  expect(JSON.parse(body)).toMatchObject({
    url: 'http://box.test:8787/page?q=a%20b',
    headers: { authorization: 'Bearer token', 'cf-connecting-ip': '127.0.0.1' },
  });
});

test('an uncaught exception shows no stack', async () => {
  expect(await send('/throw')).toEqual({ status: 500, body: 'The Worker failed. Its log says why.\n' });
  await expect.poll(() => readFileSync(pathsIn(options.stateDir).log, 'utf8')).toContain('uncaught on purpose');
});

test('WebSockets pass both ways, and so does the refusal of one', async () => {
  const socket = new WebSocket(`${embedded.url}/notifier`);
  await once(socket, 'open');
  socket.send('knock');
  expect((await once(socket, 'message'))[0].data).toBe('heard knock');
  expect(await send('/refuse', UPGRADE)).toEqual({ status: 401, body: 'no' });
});

test('a large body that the Worker does not read still gets its answer', async () => {
  const reply = await fetch(`${embedded.url}/refuse`, { method: 'POST', body: 'x'.repeat(4_000_000) });
  expect(reply.status).toBe(401);
});

test('the Worker’s log lines are kept', async () => {
  await ask(embedded, '/log', '{"event":"synced"}');
  await expect.poll(() => readFileSync(pathsIn(options.stateDir).log, 'utf8')).toContain('"event":"synced"');
});
