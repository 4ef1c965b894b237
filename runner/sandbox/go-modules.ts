// Go's module proxies redirect large downloads to storage hosts, where anyone can also upload. So that no such host
// need be allowed, the job's process fetches these downloads, and tells the other side nothing but the path.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { LookupFunction } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { MINUTE } from '../../src/protocol/duration.ts';
import { messageOf } from '../../src/protocol/text.ts';

/** No such host can exist. The sandbox's proxy answers for it. */
const ORIGIN = 'http://go-modules.invalid/';
const ADDRESSES = /https?:\/\/[^\s,|]+/g;
const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 10;
const KEPT_HEADER = /^content-(type|length|encoding)$/;

/** Resolves to the lookup that guards a connection to this address, or rejects if there may be none. */
export type Guard = (address: URL) => Promise<LookupFunction>;

/**
 * The GOPROXY for a job. Each proxy stays in the list behind `|`, which has Go turn to it after any failure: one that
 * wants a password gets it only from Go itself.
 */
export function throughJobProcess(goProxy: string): string {
  return goProxy.replaceAll(ADDRESSES, (address) => `${ORIGIN}${address.replace('://', '/')}|${address}`);
}

export const isModuleRequest = ({ url = '' }: IncomingMessage): boolean => url.startsWith(ORIGIN);

export async function serveModule(
  { method = '', url = '' }: IncomingMessage,
  response: ServerResponse,
  goProxy: string,
  guard: Guard,
): Promise<void> {
  // Go shows a plain text to the user.
  const refuse = (status: number, why: string): void =>
    void response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${why}\n`);
  if (method !== 'GET' && method !== 'HEAD') return refuse(405, 'Modules can only be downloaded.');
  const target = URL.parse(url.slice(ORIGIN.length).replace('/', '://'));
  const proxies = (goProxy.match(ADDRESSES) ?? []).flatMap((address) => URL.parse(address.replace(/\/*$/, '/')) ?? []);
  if (!target || target.search || !proxies.some(({ href }) => target.href.startsWith(href))) {
    return refuse(403, "That is not an address at one of this machine's Go module proxies.");
  }

  const abandoned = new AbortController();
  response.once('close', () => abandoned.abort());
  try {
    const reply = await follow(target, method, guard, abandoned.signal);
    const headers = Object.entries(reply.headers).filter(([name]) => KEPT_HEADER.test(name));
    await pipeline(reply, response.writeHead(reply.statusCode ?? 502, Object.fromEntries(headers)));
  } catch (error) {
    if (!response.headersSent) refuse(502, `The download failed: ${messageOf(error)}`);
  }
}

async function follow(first: URL, method: string, guard: Guard, signal: AbortSignal): Promise<IncomingMessage> {
  const { send } = await import('../system/outbound.ts');
  let address = first;
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    const reply = await send(address, { method, signal, lookup: await guard(address), timeout: 5 * MINUTE });
    const { location } = reply.headers;
    if (location === undefined || !REDIRECTS.includes(reply.statusCode ?? 0)) return reply;
    reply.destroy();
    const next = new URL(location, address);
    if (next.protocol !== 'https:' && next.protocol !== address.protocol) throw new Error('a redirect left HTTPS');
    address = next;
  }
  throw new Error('there were too many redirects');
}
