// workerd ignores the proxy variables. Where they are set, the Worker's requests are made from this process instead.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { MINUTE } from '../../../src/protocol/duration.ts';
import { messageOf } from '../../../src/protocol/text.ts';

const URL_HEADER = 'sluice-url';
const FAILURE_HEADER = 'sluice-failure';
/** What miniflare adds, and what belongs to one connection only. */
const DROPPED_HEADER = /^(sluice-.*|mf-.*|cf-.*|host|connection|keep-alive|transfer-encoding)$/;

/**
 * A second Worker, which gets each request of the first. Miniflare would tell `relay` the host and path but not the
 * scheme, and would make a failed connection look like an answer.
 */
export const OUTBOUND_WORKER = `
  export default {
    async fetch(original, env) {
      const request = new Request(original, { redirect: 'manual' });
      request.headers.set('${URL_HEADER}', request.url);
      const response = await env.RELAY.fetch(request);
      const failure = response.headers.get('${FAILURE_HEADER}');
      if (failure !== null) throw new Error(decodeURIComponent(failure));
      return response;
    },
  };`;

export async function relay(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const abandoned = new AbortController();
  response.once('close', () => abandoned.abort());
  try {
    const { send } = await import('../../system/outbound.ts');
    const reply = await send(new URL(String(request.headers[URL_HEADER])), {
      method: request.method,
      headers: passed(request),
      body: request,
      signal: abandoned.signal,
      timeout: MINUTE,
    });
    // A reply that breaks off breaks this connection too, so the Worker never takes a part for the whole.
    await pipeline(reply, response.writeHead(reply.statusCode ?? 502, passed(reply)));
  } catch (error) {
    if (response.headersSent) return;
    response.writeHead(502, { [FAILURE_HEADER]: encodeURIComponent(messageOf(error)) }).end();
  }
}

const passed = ({ headers }: IncomingMessage): IncomingMessage['headers'] =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !DROPPED_HEADER.test(name)));
