// Sends one call to its provider, and streams the reply back as it comes.
import { once } from 'node:events';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { HOUR, MINUTE } from '../../src/protocol/duration.ts';
import { send } from '../system/outbound.ts';
import { redact } from '../system/redact.ts';
import type { Call } from './call.ts';
import { decoded, eventsOf } from './streams.ts';

/** About one connection, or about a body that is passed on decoded. A redirect is never followed. */
const DROPPED_HEADERS = /^(connection|keep-alive|transfer-encoding|content-(length|encoding)|set-cookie|location)$/;

export interface Upstream {
  url: URL;
  headers: OutgoingHttpHeaders;
  body: Buffer;
  /** A provider's error can quote what it was sent. */
  secrets: string[];
  /** Aborts when nobody is left to hear the reply. */
  signal: AbortSignal;
}

/** Gives the provider's status. Throws if there is none, or the reply is cut. */
export async function relay(upstream: Upstream, response: ServerResponse, call: Call): Promise<number> {
  const { url, headers, body, secrets, signal } = upstream;
  call.sent(performance.now());
  // The job's own limits end a silent call. The connection outlasts a tool's run, to save the next call a handshake.
  const options = { method: 'POST', headers, body, signal, timeout: HOUR, idleMs: MINUTE };
  const reply = await send(url, options).catch((error: unknown) => {
    // A call that its caller gave up on is still billed.
    if (!signal.aborted) call.fail();
    throw error;
  });
  const status = reply.statusCode ?? 502;
  response.writeHead(status, passedHeaders(reply, secrets));
  if (status >= 300) {
    call.fail();
    response.write(redact(await text(decoded(reply)), secrets));
    return status;
  }
  response.flushHeaders();
  const chunks = passOn(decoded(reply), response, signal);
  for await (const event of eventsOf(reply.headers['content-type'] ?? '', chunks))
    call.follow(event, performance.now());
  return status;
}

function passedHeaders({ headers }: IncomingMessage, secrets: string[]): OutgoingHttpHeaders {
  const isPassed = ([name, value]: [string, unknown]): boolean =>
    !DROPPED_HEADERS.test(name) && !secrets.some((secret) => String(value).includes(secret));
  return Object.fromEntries(Object.entries(headers).filter(isPassed));
}

/** Each chunk is counted before it is passed on, so a harness's next call never overtakes the cost of its last. */
async function* passOn(body: AsyncIterable<Buffer>, to: ServerResponse, signal: AbortSignal): AsyncGenerator<Buffer> {
  for await (const chunk of body) {
    yield chunk;
    if (!to.write(chunk)) await once(to, 'drain', { signal });
  }
}
