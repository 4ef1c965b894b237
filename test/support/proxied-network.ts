// A network that needs a proxy, all on loopback. Its hosts have made-up names, which only the proxy knows.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer, request, type RequestListener, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { afterAll, onTestFinished, vi } from 'vitest';

/** It has characters that an address must escape. */
export const PASSWORD = 'canary/p@ss';
const LOGIN = `Basic ${btoa(`me:${PASSWORD}`)}`;
const VARIABLES = ['http_proxy', 'https_proxy', 'no_proxy', 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);

// One for a whole test file, since a process reads the system's certificates only once.
const folder = mkdtempSync(join(tmpdir(), 'sluice-proxy-'));
afterAll(() => rmSync(folder, { recursive: true }));
const ISSUE = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=corp -keyout key.pem -out cert.pem`;
execFileSync('openssl', [...ISSUE.split(' '), '-addext', 'subjectAltName=DNS:*.corp.test,IP:127.0.0.1'], {
  cwd: folder,
  stdio: 'pipe',
});
const [key, cert] = ['key.pem', 'cert.pem'].map((name) => readFileSync(join(folder, name)));

export async function listening(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/**
 * `hosts` gives each name a handler, or the port of a server. Port 443 speaks TLS, with a certificate for
 * `*.corp.test` that is in the system's store. No proxy variable is left set.
 */
export async function proxiedNetwork(hosts: Record<string, RequestListener | number>, scheme = 'http') {
  const ports = new Map<string, number>();
  for (const [name, host] of Object.entries(hosts)) {
    ports.set(name, typeof host === 'number' ? host : await listening(createServer(host)));
  }
  const asked: string[] = [];

  const proxy = scheme === 'https' ? createSecureServer({ key, cert }) : createServer();
  proxy.on('request', (incoming, response) => {
    const { method, url = '', headers } = incoming;
    asked.push(`${method} ${url}`);
    const { hostname, pathname, search } = new URL(url);
    const port = ports.get(hostname);
    if (headers['proxy-authorization'] !== LOGIN)
      return void response.writeHead(407, { 'proxy-authenticate': 'Basic' }).end();
    if (!port) return void response.writeHead(403).end();
    const onward = request({ host: '127.0.0.1', port, method, headers, path: pathname + search }, (reply) =>
      pipeline(reply, response.writeHead(reply.statusCode!, reply.headers), () => {}),
    );
    pipeline(incoming, onward, () => {});
  });
  proxy.on('connect', ({ url = '', headers }, socket) => {
    asked.push(`CONNECT ${url}`);
    socket.on('error', () => {});
    const port = ports.get(url.replace(/:\d+$/, ''));
    if (headers['proxy-authorization'] !== LOGIN) {
      return void socket.end('HTTP/1.1 407 Who?\r\nProxy-Authenticate: Basic\r\nConnection: close\r\n\r\n');
    }
    if (!port) return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const client = url.endsWith(':443') ? new TLSSocket(socket, { isServer: true, key, cert }) : socket;
    pipeline(client, connect(port, '127.0.0.1'), client, () => {});
  });
  const host = `127.0.0.1:${await listening(proxy)}`;

  for (const name of VARIABLES) vi.stubEnv(name, undefined);
  for (const name of ['SSL_CERT_FILE', 'GIT_SSL_CAINFO']) vi.stubEnv(name, join(folder, 'cert.pem'));
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    url: `${scheme}://me:${encodeURIComponent(PASSWORD)}@${host}`,
    withWrongPassword: `${scheme}://me:canary-wrong@${host}`,
    host,
    asked,
  };
}
