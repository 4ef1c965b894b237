// A gateway in front of a provider whose every byte the test writes.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { Gateway } from '../../../runner/gateway/gateway.ts';
import type { Budget } from '../../../runner/gateway/meter.ts';
import type { Provider } from '../../../runner/gateway/provider.ts';
import type { Usage } from '../../../src/protocol/result.ts';

export const REAL_KEY = 'dummy-real-key-of-the-provider';
/** A dollar for each thousand tokens in, and ten out, so that a cost can be read at a glance. */
const PRICES = { m: { input: 1000, output: 10_000, cache_read: 100, cache_write: 2000 } };

export type Reply = (response: ServerResponse, request: IncomingMessage) => unknown;

export const sse = (...events: unknown[]) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

export const streams =
  (...events: unknown[]): Reply =>
  (response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(sse(...events));

export const answers =
  (body: unknown, status = 200, headers = {}): Reply =>
  (response) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

export async function gatewayTo(reply: Reply, budget: Partial<Budget> = {}, more: Partial<Provider> = {}) {
  const received: (Pick<IncomingMessage, 'url' | 'headers'> & { body: string })[] = [];
  const provider = createServer((request, response) => {
    void text(request).then((body) => {
      received.push({ url: request.url, headers: request.headers, body });
      return reply(response, request);
    });
  });
  await once(provider.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(provider.address() as AddressInfo).port}/base`;

  const gateway = await Gateway.open();
  const seen = { usage: { tokens: 0, costUsd: 0 } as Usage, bounds: [] as string[], said: [] as string[] };
  gateway.serve(
    { main: { url, key: REAL_KEY, ...more } },
    { usd: 1e6, tokens: 1e9, prices: PRICES, ...budget },
    {
      onUsage: (usage) => (seen.usage = usage),
      onBound: (bound) => seen.bounds.push(bound),
      say: (line) => seen.said.push(line),
    },
  );
  onTestFinished(async () => {
    await gateway.close();
    provider.close().closeAllConnections();
  });

  const call = (path: string, body: unknown = { model: 'm' }, init: RequestInit = {}) =>
    fetch(`${gateway.url}/main${path}`, {
      method: 'POST',
      body: typeof body === 'string' ? body : JSON.stringify(body),
      headers: { 'x-api-key': gateway.key },
      ...init,
    });
  /** Makes a call and reads its reply to the end. */
  const ask = async (...what: Parameters<typeof call>) => {
    const response = await call(...what);
    return { status: response.status, headers: response.headers, text: await response.text() };
  };
  return { gateway, provider, received, seen, call, ask };
}
