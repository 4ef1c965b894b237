// The embedded Worker's own requests, on a network that needs a proxy.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { pathsIn } from '../../../../runner/cli/embedded/state.ts';
import { listening, proxiedNetwork } from '../../../support/proxied-network.ts';
import { ask, probeIn, scratch, start } from './probe.ts';

function forge(request, response) {
  const { url, method, headers } = request;
  if (url === '/moved') response.writeHead(301, { location: '/' }).end();
  else if (url === '/unchanged') response.writeHead(304).end();
  else if (url === '/packed') response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('unpacked'));
  else if (url === '/broken') response.write('half', () => response.destroy());
  else void text(request).then((body) => response.end(JSON.stringify({ url, method, headers, body })));
}

async function worker() {
  const options = probeIn(scratch());
  const embedded = await start(options);
  return {
    call: (url, init = {}) => ask(embedded, '/fetch', JSON.stringify([url, { redirect: 'manual', ...init }])),
    log: () => readFileSync(pathsIn(options.stateDir).log, 'utf8'),
  };
}

test('requests go through the proxy unchanged, and replies come back as they were sent', async () => {
  const proxy = await proxiedNetwork({ 'forge.corp.test': forge, 'chat.corp.test': forge });
  vi.stubEnv('https_proxy', proxy.url).stubEnv('HTTP_PROXY', proxy.url);
  const { call } = await worker();

  const post = { method: 'POST', headers: { authorization: 'token t', 'content-type': 'text/x' }, body: 'ü' };
  expect(JSON.parse((await call('https://forge.corp.test/a%2Fb?page=2', post)).text)).toEqual({
    ...post,
    url: '/a%2Fb?page=2',
    headers: { ...post.headers, host: 'forge.corp.test', connection: 'keep-alive', 'content-length': '2' },
  });
  expect(await call('http://chat.corp.test/hook', post)).toMatchObject({ status: 200 });
  expect(await call('https://forge.corp.test/moved')).toMatchObject({ status: 301 });
  expect(await call('https://forge.corp.test/unchanged')).toMatchObject({ status: 304 });
  expect(await call('https://forge.corp.test/packed')).toMatchObject({ text: 'unpacked' });
  expect(await call('https://forge.corp.test/broken')).toHaveProperty('error');
  expect(await call(`http://127.0.0.1:${await listening(createServer(forge))}/`)).toMatchObject({ status: 200 });
  expect(proxy.asked).toEqual(['CONNECT forge.corp.test:443', 'POST http://chat.corp.test/hook']);
});

test("a proxy's refusal is no answer from the forge, and logs neither its password nor the path", async () => {
  const proxy = await proxiedNetwork({});
  vi.stubEnv('HTTP_PROXY', proxy.withWrongPassword);
  const { call, log } = await worker();
  for (const scheme of ['https', 'http']) {
    const { error } = await call(`${scheme}://chat.corp.test/canary-hook`);
    expect(error).toMatch(new RegExp(`^Error: the proxy at ${proxy.host} .*407`));
    expect(error + log()).not.toContain('canary');
  }
});
