// The runner and the commands on a network that needs a proxy.
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { checkReachable } from '../../../runner/cli/doctor/worker.ts';
import { listen } from '../../../runner/daemon/notifier.ts';
import { sandboxSecrets } from '../../../runner/job/secrets.ts';
import { SLUICE_BIN } from '../../../runner/system/assets.ts';
import { alignProxyVariables, exemptFromProxy } from '../../../runner/system/proxy-variables.ts';
import { redact } from '../../../runner/system/redact.ts';
import { RunnerSettings } from '../../../runner/system/settings.ts';
import { overHttp } from '../../../runner/system/transport.ts';
import { listRefs } from '../../../runner/workspace/remote.ts';
import { listening, PASSWORD, proxiedNetwork } from '../../support/proxied-network.ts';
import { scratch, start } from '../cli/embedded/probe.ts';

const hello = (_, response) => response.end('hello');
const get = async (url) => (await overHttp(new URL(url), { method: 'GET', headers: {} })).text();
const sluice = (args, env) => execa(process.execPath, [SLUICE_BIN, ...args], { env, cwd: scratch(), reject: false });

test.each([
  ['HTTPS_PROXY', 'https', 'CONNECT sluice.corp.test:443'],
  ['https_proxy', 'https', 'CONNECT sluice.corp.test:443'],
  ['HTTP_PROXY', 'https', 'CONNECT sluice.corp.test:443'],
  ['HTTP_PROXY', 'http', 'GET http://sluice.corp.test/'],
  ['http_proxy', 'http', 'GET http://sluice.corp.test/'],
])('%s carries a call over %s', async (name, scheme, request) => {
  const proxy = await proxiedNetwork({ 'sluice.corp.test': hello });
  vi.stubEnv(name, proxy.url);
  expect(await get(`${scheme}://sluice.corp.test`)).toBe('hello');
  expect(proxy.asked).toEqual([request]);
});

test('an empty variable hides no other, an address needs no scheme, and calls share a tunnel', async () => {
  const proxy = await proxiedNetwork({ 'sluice.corp.test': hello });
  vi.stubEnv('https_proxy', '').stubEnv('HTTPS_PROXY', proxy.url.replace('http://', ''));
  for (const path of ['a', 'b']) expect(await get(`https://sluice.corp.test/${path}`)).toBe('hello');
  expect(proxy.asked).toHaveLength(1);
});

test.each(['https', 'http'])('a proxy that itself speaks TLS carries a call over %s', async (scheme) => {
  vi.stubEnv('HTTP_PROXY', (await proxiedNetwork({ 'sluice.other.test': hello, 'a.corp.test': hello }, 'https')).url);
  expect(await get(scheme === 'https' ? 'https://a.corp.test' : 'http://sluice.other.test')).toBe('hello');
});

test('a certificate for another name is refused behind the proxy too', async () => {
  const proxy = await proxiedNetwork({ 'sluice.other.test': hello });
  vi.stubEnv('HTTPS_PROXY', proxy.url);
  await expect(get('https://sluice.other.test')).rejects.toThrow("certificate's altnames");
});

test.each([
  ['NO_PROXY', 'other.test, corp.test', false],
  ['no_proxy', '*.corp.test', false],
  ['no_proxy', 'other.test,*', false],
  ['NO_PROXY', 'rp.test', true],
])('%s=%s', async (name, value, isProxied) => {
  const proxy = await proxiedNetwork({ 'sluice.corp.test': hello });
  const port = await listening(createServer(hello));
  vi.stubEnv('HTTP_PROXY', proxy.url).stubEnv(name, value);
  const { send } = await import('../../../runner/system/outbound.ts');
  const lookup = (_host, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]);
  (await send(new URL(`http://sluice.corp.test:${port}`), { lookup, timeout: 5000 })).resume();
  expect(proxy.asked).toHaveLength(isProxied ? 1 : 0);
});

test('an embedded Worker on another address than loopback is exempt from the proxy', async () => {
  vi.stubEnv('HTTP_PROXY', (await proxiedNetwork({})).url).stubEnv('NO_PROXY', 'corp.test');
  exemptFromProxy('http://devbox.test:8787');
  expect(process.env.NO_PROXY).toMatch(/^corp\.test,devbox\.test,/);
});

test.each(['https', 'http'])("the runner's WebSocket is tunnelled over %s", async (scheme) => {
  const server = createServer();
  new WebSocketServer({ server }).on('connection', (socket) => socket.send('work'));
  const proxy = await proxiedNetwork({ 'sluice.corp.test': await listening(server) });
  vi.stubEnv(`${scheme}_proxy`, proxy.url);
  const signals = [];
  const { close } = listen({ url: `${scheme}://sluice.corp.test`, token: 't' }, (signal) => signals.push(signal));
  onTestFinished(close);
  await expect.poll(() => signals, { timeout: 5000 }).toEqual(['check', 'work', 'work']);
});

test('git takes the same way as the rest, however the variables are spelt', async () => {
  const head = 'a'.repeat(40);
  const forge = ({ url }, response) => response.end(url.includes('info/refs') ? `${head}\trefs/heads/main\n` : head);
  const proxy = await proxiedNetwork({ 'forge.corp.test': forge });
  const local = `127.0.0.1:${await listening(createServer(forge))}`;
  const gitDir = join(scratch(), 'mirror');
  await execa('git', ['init', '--bare', gitDir]);
  // By itself git ignores this spelling, and has no exception for loopback.
  vi.stubEnv('HTTP_PROXY', proxy.url);
  alignProxyVariables();
  for (const origin of ['http://forge.corp.test', 'https://forge.corp.test', `http://${local}`]) {
    expect((await listRefs(gitDir, { url: `${origin}/api.git`, token: 't' })).heads.get('main')).toBe(head);
  }
  expect(proxy.asked.join()).not.toContain(local);
});

test('a command reaches a remote Worker through the proxy, and the embedded one without it', async () => {
  const stateDir = scratch();
  const worker = await start({ stateDir, secrets: {} });
  const proxy = await proxiedNetwork({ 'sluice.corp.test': Number(new URL(worker.url).port) });
  const env = { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url };

  expect(await sluice(['status', '--state-dir', stateDir], { ...env, NODE_USE_ENV_PROXY: '1' })).toMatchObject({
    exitCode: 0,
  });
  expect(proxy.asked).toEqual([]);
  const remote = { SLUICE_URL: 'https://sluice.corp.test', SLUICE_ADMIN_TOKEN: worker.adminToken };
  expect(await sluice(['status'], { ...env, ...remote })).toMatchObject({ exitCode: 0 });
  expect(proxy.asked).toContain('CONNECT sluice.corp.test:443');
});

test('the doctor finds a Worker behind the proxy', async () => {
  vi.stubEnv('HTTPS_PROXY', (await proxiedNetwork({ 'sluice.corp.test': hello })).url);
  expect(JSON.stringify(await checkReachable('https://sluice.corp.test'))).toContain('sluice.corp.test answers');
});

test.each(['https', 'http'])('a refusal over %s names the proxy and not its password', async (scheme) => {
  const proxy = await proxiedNetwork({});
  const remote = { SLUICE_URL: `${scheme}://sluice.corp.test`, SLUICE_ADMIN_TOKEN: 't' };
  const { stderr } = await sluice(['status'], { ...remote, HTTP_PROXY: proxy.withWrongPassword });
  expect(stderr).toMatch(new RegExp(`the proxy at ${proxy.host} .*407`));
  expect(stderr).not.toContain('canary');
});

test.each(['me:canary#1@127.0.0.1:1', 'me:1/canary@127.0.0.1:1'])('%s is refused without being shown', async (rest) => {
  await proxiedNetwork({});
  const { stderr, exitCode } = await sluice(['status', '--state-dir', scratch()], { HTTPS_PROXY: `http://${rest}` });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('HTTPS_PROXY is not an address')]);
  expect(stderr).not.toContain('canary');
});

test("the proxy's password is redacted from a job's output, and a plain word only within the address", async () => {
  const proxy = await proxiedNetwork({});
  vi.stubEnv('HTTPS_PROXY', proxy.url).stubEnv('http_proxy', 'http://me:winter@proxy.corp.test:3128');
  const output = `${proxy.url} ${PASSWORD} ${process.env.http_proxy} winter`;
  expect(redact(output, sandboxSecrets(RunnerSettings.parse({})))).toBe(
    'http://[redacted] [redacted] http://[redacted] winter',
  );
});
