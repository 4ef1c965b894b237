// Requests that go through the machine's proxy, unless they are for loopback or NO_PROXY names their host.
// It is costly to load, so import it only when it is needed.
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { isIP } from 'node:net';
import { Readable } from 'node:stream';
import * as tls from 'node:tls';
import * as parent from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';
import { SECOND } from '../../src/protocol/duration.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { proxySettings } from './proxy-variables.ts';

const IDLE_MS = 5 * SECOND;
const agents = new Map<string, http.Agent>();

// A proxy that inspects TLS has its certificate in the system's store, which git, Go and workerd trust and Node does not.
tls.setDefaultCACertificates([...tls.getCACertificates('default'), ...tls.getCACertificates('system')]);

export interface Outgoing extends Pick<http.RequestOptions, 'method' | 'lookup' | 'signal'> {
  headers?: http.OutgoingHttpHeaders;
  body?: string | Buffer | Readable;
  /** How long the server may stay silent. */
  timeout: number;
  /** How long the connection is then kept for another request. */
  idleMs?: number;
}

const isSecure = (url: URL): boolean => url.protocol === 'https:';

function proxyFor(target: URL): URL | undefined {
  const proxies = parent.resolveParentProxy(proxySettings());
  if (!proxies || parent.shouldBypassParentProxy(proxies, target.hostname)) return undefined;
  return parent.selectParentProxyUrl(proxies, { isHttps: isSecure(target) });
}

/** Names the proxy by its host alone: its address may hold a password. */
const proxyFailure = (proxy: URL, why: string): Error => new Error(`the proxy at ${proxy.host} failed: ${why}`);

/** Never Node's global agent, which under NODE_USE_ENV_PROXY has rules of its own. */
function pooled(target: URL, tunnel?: URL, idleMs = IDLE_MS): http.Agent {
  const key = `${target.protocol} ${tunnel?.href ?? ''} ${idleMs}`;
  const known = agents.get(key);
  if (known) return known;
  const agent = new (isSecure(target) ? https : http).Agent({ keepAlive: true, timeout: idleMs });
  agents.set(key, agent);
  if (!tunnel) return agent;
  agent.createConnection = (options, done): undefined => {
    const { host, port, servername } = options as { host: string; port: number | string; servername: string };
    parent.connectViaParentProxy(tunnel, host, Number(port)).then(
      (socket) => done?.(null, isSecure(target) ? tls.connect({ socket, host, servername }) : socket.resume()),
      (error: unknown) => (done as (error: Error) => void)(proxyFailure(tunnel, messageOf(error))),
    );
  };
  return agent;
}

/** For a WebSocket, which needs a tunnel with or without TLS. */
export const agentFor = (target: URL, idleMs?: number): http.Agent => pooled(target, proxyFor(target), idleMs);

/** Resolves once the reply's headers have come. Follows no redirect. */
export async function send(target: URL, { body, ...options }: Outgoing): Promise<http.IncomingMessage> {
  const proxy = proxyFor(target);
  // Proxies commonly tunnel to port 443 only, so plain HTTP is handed over as a request.
  const call = proxy && !isSecure(target) ? handOver(proxy, target, options) : open(target, options);
  // An error after the headers also ends the reply, which is where its reader hears of it.
  call.on('error', () => {}).on('timeout', () => call.destroy(new Error('it did not answer in time')));
  if (body instanceof Readable) body.pipe(call);
  else call.end(body);
  const [reply] = (await once(call, 'response')) as [http.IncomingMessage];
  if (!proxy || reply.statusCode !== 407) return reply;
  reply.destroy();
  throw proxyFailure(proxy, '407 Proxy Authentication Required');
}

function open(target: URL, options: Outgoing): http.ClientRequest {
  return (isSecure(target) ? https : http).request(target, { ...options, agent: agentFor(target, options.idleMs) });
}

/** `lookup` is for the target's name, which here the proxy resolves. */
function handOver(proxy: URL, target: URL, { lookup: _, headers, ...options }: Outgoing): http.ClientRequest {
  const login = parent.proxyAuthHeader(proxy);
  return (isSecure(proxy) ? https : http).request(proxy.origin, {
    ...options,
    agent: pooled(proxy),
    // Node would otherwise check the proxy's certificate against the Host header.
    servername: isIP(parent.stripBrackets(proxy.hostname)) ? '' : proxy.hostname,
    path: target.origin + target.pathname + target.search,
    headers: { ...headers, host: target.host, ...(login && { 'proxy-authorization': login }) },
  });
}
