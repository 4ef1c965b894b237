// Sends one call to its provider, and streams the reply back as it comes.
import { once } from 'node:events';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { HOUR, MINUTE } from '../../src/protocol/duration.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { send } from '../system/outbound.ts';
import { redact } from '../system/redact.ts';
import type { Call } from './call.ts';
import { decoded, eventsOf } from './streams.ts';

/** About one connection, or about a body that is passed on decoded. A redirect is never followed. */
const DROPPED_HEADERS = /^(connection|keep-alive|transfer-encoding|content-(length|encoding)|set-cookie|location)$/;

/** Local providers take placeholders such as `x`, which any header may hold. */
const SHORTEST_KEY = 12;

export interface Upstream {
  url: URL;
  headers: OutgoingHttpHeaders;
  /** A provider's error can quote what it was sent. */
  secrets: string[];
  /** Aborts when nobody is left to hear the reply. */
  signal: AbortSignal;
}

/** Throws if the provider does not answer, or its reply is cut. */
export async function relay(upstream: Upstream, body: Buffer, response: ServerResponse, call: Call): Promise<void> {
  const { url, headers, secrets, signal } = upstream;
  signal.throwIfAborted();
  call.sent(performance.now());
  // The job's own limits end a silent call. The connection outlasts a tool's run, to save the next call a handshake.
  const options = { method: 'POST', headers, body, signal, timeout: HOUR, idleMs: MINUTE };
  const reply = await send(url, options).catch((error: unknown) => {
    // A call that its caller gave up on is still billed.
    if (!signal.aborted) call.failure = { status: 502, message: messageOf(error) };
    throw error;
  });
  const status = reply.statusCode ?? 502;
  response.writeHead(status, passedHeaders(reply, secrets));
  if (status >= 300) {
    call.failure = { status, message: '' };
    call.failure.message = redact(await text(decoded(reply)), secrets);
    return void response.write(call.failure.message);
  }
  response.flushHeaders();
  const chunks = passOn(decoded(reply), response, signal);
  for await (const event of eventsOf(reply.headers['content-type'] ?? '', chunks))
    call.follow(event, performance.now());
}

function passedHeaders({ headers }: IncomingMessage, secrets: string[]): OutgoingHttpHeaders {
  const isPassed = ([name, value]: [string, unknown]): boolean =>
    !DROPPED_HEADERS.test(name) &&
    !secrets.some((secret) => secret.length >= SHORTEST_KEY && String(value).includes(secret));
  return Object.fromEntries(Object.entries(headers).filter(isPassed));
}

/** Each chunk is counted before it is passed on, so a harness's next call never overtakes the cost of its last. */
async function* passOn(body: AsyncIterable<Buffer>, to: ServerResponse, signal: AbortSignal): AsyncGenerator<Buffer> {
  for await (const chunk of body) {
    yield chunk;
    if (!to.write(chunk)) await once(to, 'drain', { signal });
  }
}
