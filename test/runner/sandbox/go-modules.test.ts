// Downloads from a Go module proxy that redirects them. The requests are those that Go would make.
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { proxiedNetwork } from '../../support/proxied-network.ts';
import { machine, run, serve, write } from './machine.ts';

const MODULES = 'https://modules.corp.test/go';
const ZIP = '/example.com/big/@v/v1.0.0.zip';
const REQUEST = `const [method, path] = process.argv.slice(1);
  const headers = { 'x-note': 'from-the-job' };
  const { text } = require('node:stream/consumers');
  const show = async (reply) => { console.log(reply.statusCode, await text(reply)); process.exit(); };
  http.request(process.env.HTTP_PROXY, { method, path, headers, agent: new http.Agent() }, show)
    .on('connect', (reply) => { console.log(reply.statusCode); process.exit(); }).end();`;
const GO_ENV = 'echo "${GOPROXY:-$(sed -n s/^GOPROXY=//p "$GOENV")}"';

const redirectTo = (location) => (_, response) => response.writeHead(302, { location }).end();

async function job(user = machine('host')) {
  // As if the package managers had been asked already, which takes seconds.
  write(join(user.stateDir, 'registries.json'), JSON.stringify({ at: Date.now(), hosts: [] }));
  const { sandbox, sh } = await user.open();
  const goProxy = (await sh(GO_ENV)).stdout.trim();
  const request = async (method, url) => (await run(sandbox, ['node', '-e', REQUEST, method, url])).stdout.trim();
  return { sandbox, goProxy, request, first: goProxy.split(/[,|]/)[0] };
}

async function behindProxy(modules) {
  const stored = [];
  const proxy = await proxiedNetwork({
    'modules.corp.test': modules,
    'storage.corp.test': ({ method, url, headers }, response) => {
      stored.push([method, url, headers['x-note']]);
      response.end('archive');
    },
  });
  vi.stubEnv('https_proxy', proxy.url).stubEnv('HTTPS_PROXY', '').stubEnv('GOPROXY', `${MODULES},direct`);
  return { stored, asked: proxy.asked };
}

test('a redirected archive is downloaded, and its storage host stays closed to the job', async () => {
  const { stored } = await behindProxy(redirectTo('https://storage.corp.test/big?signed=1'));
  const { sandbox, first, request } = await job();

  expect(await request('GET', first + ZIP)).toBe('200 archive');
  expect(await request('HEAD', first + ZIP)).toBe('200');
  expect(sandbox.denials()).toEqual([]);
  expect(await request('PUT', first + ZIP)).toMatch(/^405/);
  expect(await request('CONNECT', 'storage.corp.test:443')).toBe('403');
  for (const other of [
    first.replace('modules.corp', 'storage.corp') + ZIP,
    first.replace('modules.corp.test', 'modules.corp.test@storage.corp.test') + ZIP,
    `${first}/../private`,
    `${first + ZIP}?next=elsewhere`,
  ]) {
    expect(await request('GET', other)).toMatch(/^403/);
  }
  expect(stored).toEqual(['GET', 'HEAD'].map((method) => [method, '/big?signed=1', undefined]));
});

test("Go learns that a module is missing, and can still reach the proxy itself through the machine's proxy", async () => {
  await behindProxy((_, response) => response.writeHead(410).end('gone'));
  const { first, request } = await job();
  expect(await request('GET', first + ZIP)).toBe('410 gone');
  expect(await request('CONNECT', 'modules.corp.test:443')).toBe('200');
});

test.each([
  ['http://storage.corp.test/big', 'left HTTPS'],
  ['/again', 'too many redirects'],
])('a redirect to %s fails', async (location, why) => {
  const { stored } = await behindProxy(redirectTo(location));
  const { first, request } = await job();
  expect(await request('GET', first + ZIP)).toMatch(new RegExp(`^502 .*${why}`));
  expect(stored).toEqual([]);
});

test.each(['127.0.0.1', 'localhost', 'inward.corp.test'])(
  'a redirect to this machine as %s is refused',
  async (host) => {
    await proxiedNetwork({});
    const lookup = vi.spyOn(dns, 'lookup');
    lookup.mockImplementation((_host, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]));
    syncBuiltinESMExports();
    onTestFinished(() => (lookup.mockRestore(), syncBuiltinESMExports()));
    const reached = vi.fn();
    const port = await serve((_, response) => response.end(reached()));
    vi.stubEnv('GOPROXY', `http://127.0.0.1:${await serve(redirectTo(`http://${host}:${port}/`))}`);
    const { sandbox, first, request } = await job();

    expect(await request('GET', first + ZIP)).toMatch(/^502/);
    expect(reached).not.toHaveBeenCalled();
    expect(sandbox.denials()).toEqual([expect.stringMatching(new RegExp(`--allow-host \\S+:${port}$`))]);
  },
);

test.each([
  ['.config/go/env', 'GOFLAGS=-x\nGOPROXY=LIST\n'],
  ['bin/go', "#!/bin/sh\necho 'LIST'"],
])('the proxies that %s names keep their order, and lose their password', async (path, content) => {
  const user = machine('host');
  write(join(user.home, path), content.replace('LIST', 'https://me:canary@a.corp.test|https://b.corp.test/go,off'));
  vi.stubEnv('GOPROXY', undefined).stubEnv('PATH', `${user.home}/bin:${process.env.PATH}`);
  expect((await job(user)).goProxy).toBe(
    'http://go-modules.invalid/https/a.corp.test|https://a.corp.test|' +
      'http://go-modules.invalid/https/b.corp.test/go|https://b.corp.test/go,off',
  );
});
