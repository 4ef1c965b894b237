// Miniflare's own port has control paths, and obeys headers that replace the URL or the client's address.
// So it stays on loopback, and every client comes through here.
import { once } from 'node:events';
import { Agent, type ClientRequest, createServer, type IncomingMessage, request, ServerResponse } from 'node:http';
import { type AddressInfo, isIPv6, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { pipeline } from 'node:stream';
import { SECOND } from '../../../src/protocol/duration.ts';
import { messageOf } from '../../../src/protocol/text.ts';
import { Failure } from '../../system/failure.ts';

const CONTROL_PATH = /^\/+(cdn-cgi|__cf_local)(\/|$)/i;
/** Without accept-encoding, miniflare spends no time on compression. */
const DROPPED_HEADER = /^(mf-.*|cf-.*|connection|keep-alive|upgrade|expect|accept-encoding)$/;
/** The Host header becomes part of the Worker's URL, so it must not hold a path. */
const HOST = /^[\w.:[\]-]+$/;
const LOOPBACK_FOR: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };
/** Shorter than workerd's own limit, so that no request is sent on a connection that it is closing. */
const IDLE_MS = 2 * SECOND;

export interface Proxy {
  /** Where this machine reaches it. */
  url: string;
  close: () => Promise<void>;
}

/** Requests wait for `workerPort`. */
export async function openProxy(host: string, port: number, workerPort: () => Promise<number>): Promise<Proxy> {
  const agent = new Agent({ keepAlive: true, timeout: IDLE_MS });

  async function forward(incoming: IncomingMessage, response: ServerResponse, upgrade?: Upgrade): Promise<void> {
    const path = workerPath(incoming);
    if (path === null) return answer(response, 404, 'Not found.');
    const kept = Object.entries(incoming.headers).filter(([name]) => !DROPPED_HEADER.test(name));
    const headers = {
      ...Object.fromEntries(kept),
      ...(upgrade && { connection: 'upgrade', upgrade: incoming.headers.upgrade }),
    };
    try {
      const target = { host: '127.0.0.1', port: await workerPort(), path };
      if (response.destroyed) return;
      relay(incoming, request({ ...target, agent, method: incoming.method, headers }), response, upgrade);
    } catch {
      answer(response, 502, 'The Worker is not running.');
    }
  }

  const sockets = new Set<Socket>();
  const server = createServer((incoming, response) => void forward(incoming, response));
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('error', () => socket.destroy()).once('close', () => sockets.delete(socket));
  });
  server.on('upgrade', (incoming: IncomingMessage, socket: Socket, head: Buffer) => {
    // For a refusal. The connection ends with it, so that nothing further on it goes unchecked.
    const response = new ServerResponse(incoming);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    response.once('finish', () => socket.destroySoon());
    void forward(incoming, response, { socket, head });
  });

  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'EADDRINUSE'
      ? new Failure(`Port ${port} on ${host} is in use. Stop what listens there, or choose another --port.`)
      : new Failure(`Cannot listen on ${host}, port ${port}: ${messageOf(error)}. Check --host and --port.`);
  }

  const local = LOOPBACK_FOR[host] ?? host;
  return {
    url: `http://${isIPv6(local) ? `[${local}]` : local}:${(server.address() as AddressInfo).port}`,
    async close() {
      for (const socket of sockets) socket.destroy();
      agent.destroy();
      await server[Symbol.asyncDispose]();
    },
  };
}

interface Upgrade {
  socket: Socket;
  head: Buffer;
}

/** The path in the form that workerd would give it, or null if it is not the Worker's. */
function workerPath({ url = '', headers }: IncomingMessage): string | null {
  const parsed = url.startsWith('/') && HOST.test(headers.host ?? '') ? URL.parse(`http://worker${url}`) : null;
  return parsed && !CONTROL_PATH.test(unescape(parsed.pathname)) ? parsed.pathname + parsed.search : null;
}

function relay(incoming: IncomingMessage, outgoing: ClientRequest, response: ServerResponse, upgrade?: Upgrade): void {
  outgoing.on('error', () => answer(response, 502, 'The Worker did not answer.'));
  response.once('close', () => outgoing.destroy());
  outgoing.once('response', (reply) => {
    const { connection: _connection, 'keep-alive': _keepAlive, ...passed } = reply.headers;
    response.writeHead(reply.statusCode ?? 502, passed);
    pipeline(reply, response, () => {});
  });
  if (!upgrade) return void incoming.pipe(outgoing);

  outgoing.once('upgrade', (reply, worker, head) => {
    const lines = Object.entries(reply.headers).map(([name, value]) => `${name}: ${String(value)}\r\n`);
    upgrade.socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`);
    upgrade.socket.write(head);
    worker.setTimeout(0).write(upgrade.head);
    pipeline(upgrade.socket, worker, upgrade.socket, () => {});
  });
  outgoing.end();
}

function answer(response: ServerResponse, status: number, text: string): void {
  if (response.headersSent) return;
  response.writeHead(status, { 'content-type': 'text/plain' }).end(`${text}\n`);
}
