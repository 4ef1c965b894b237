// A real provider is not on loopback: it is reached by name, over TLS, through the machine's proxy.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { DONE, type Model } from '../../support/model.ts';
import { DUMMY_KEY } from '../../support/vendors.ts';
import { harnessJob, FIX, outcome, write } from './fixture.ts';

const HOST = 'model.test';
const ADDRESS = `https://${HOST}`;

/** One CA for all tests, since this process reads the system's store once. */
const folder = mkdtempSync(join(tmpdir(), 'sluice-ca-'));
afterAll(() => rmSync(folder, { recursive: true }));
beforeAll(() => {
  const issue = (name: string, ...more: string[]) =>
    execFileSync(
      'openssl',
      `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`
        .split(' ')
        .concat(more),
      { cwd: folder, stdio: 'pipe' },
    );
  issue('ca');
  const extensions = [`subjectAltName=DNS:${HOST}`, 'basicConstraints=CA:FALSE'].flatMap((each) => ['-addext', each]);
  issue(HOST, '-CA', 'ca.pem', '-CAkey', 'ca.key', ...extensions);
});

/** The runner's own proxy, behind which the scripted model answers as `HOST`, with a certificate of a private CA. */
async function publish(model: Model) {
  const [key, cert] = ['key', 'pem'].map((kind) => readFileSync(join(folder, `${HOST}.${kind}`)));

  const proxy = createServer((_, response) => response.writeHead(403).end()).on('connect', ({ url }, socket) => {
    if (url !== `${HOST}:443`) return void socket.destroy();
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const secure = new TLSSocket(socket, { isServer: true, key, cert });
    pipeline(secure, connect(Number(new URL(model.url).port), '127.0.0.1'), secure, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY'])
    vi.stubEnv(name, `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  for (const name of ['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS']) vi.stubEnv(name, join(folder, 'ca.pem'));
}

test.each([
  ['claude', 'a key'],
  ['codex', 'a key'],
  ['claude', 'a subscription'],
] as const)('%s with %s reaches its provider over TLS', async (harness, login) => {
  const { run, model, userHome } = await harnessJob(harness, [{ run: FIX }, { finish: DONE }]);
  await publish(model);
  if (login === 'a subscription')
    vi.stubEnv('ANTHROPIC_API_KEY', undefined).stubEnv('CLAUDE_CODE_OAUTH_TOKEN', 'dummy');
  vi.stubEnv('ANTHROPIC_BASE_URL', ADDRESS).stubEnv('CODEX_API_KEY', DUMMY_KEY);
  // Codex's built-in provider, which tries a WebSocket first.
  write(join(userHome, '.codex/config.toml'), `model = "scripted"\nopenai_base_url = "${ADDRESS}/v1"\n`);

  expect((await run()).ending).toMatchObject(outcome('done'));
  expect(model.calls()[0]!.headers.host).toBe(HOST);
});
