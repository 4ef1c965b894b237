// A job's way to its model. It runs outside the sandbox and holds the real keys; the job gets one that dies with it.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import pLimit from 'p-limit';
import { clip, messageOf } from '../../src/protocol/text.ts';
import { Call, type CallFailure } from './call.ts';
import { type Budget, Meter, type MeterEvents } from './meter.ts';
import { MODEL_INFO, modelInfo } from './model-info.ts';
import { addressFor, type GatewayAddress, headersFor, keyHeaderOf, type Provider, secretsOf } from './provider.ts';
import { relay, type Upstream } from './relay.ts';
import { readRequest, Refusal } from './request.ts';
import { type Route, routeOf } from './routes.ts';

/** More than a harness's sub-agents make. Each holds its request in memory, so others wait. */
const CALLS_AT_ONCE = 16;
const MOST_LOGGED_REFUSALS = 20;

const sendJson = (response: ServerResponse, status: number, body: object): void =>
  void response.writeHead(status, { 'content-type': 'application/json' }).write(JSON.stringify(body));

/** From the start of an agent to its end. */
interface Service {
  providers: Record<string, Provider>;
  meter: Meter;
  say: MeterEvents['say'];
}

export class Gateway implements GatewayAddress {
  readonly key = `sluice-job-${randomBytes(24).toString('hex')}`;
  /** What the provider or the gateway said to the last call, unless that went well. */
  lastFailure: CallFailure | null = null;
  // A harness keeps its connection through a tool's run, and a server that closed it could lose the next call.
  readonly #server = createServer({ keepAliveTimeout: 0, noDelay: true }, (...call) => this.#accept(...call));
  readonly #inTurn = pLimit(CALLS_AT_ONCE);
  readonly #calls = new Set<Promise<void>>();
  readonly #logged = new Set<string>();
  #service: Service | null = null;
  #lastAnswered: Buffer = Buffer.alloc(0);
  #failedSize = 0;

  /** It refuses every call until `serve`. */
  static async open(): Promise<Gateway> {
    const gateway = new Gateway();
    await once(gateway.#server.listen(0, '127.0.0.1').unref(), 'listening');
    return gateway;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  serve(providers: Record<string, Provider>, budget: Budget, events: MeterEvents): void {
    this.#service = { providers, meter: new Meter(budget, events), say: events.say };
  }

  /** Cuts the calls under way, and resolves once they are charged. */
  async close(): Promise<void> {
    this.#service = null;
    this.#server.close().closeAllConnections();
    await Promise.all(this.#calls);
  }

  #accept(request: IncomingMessage, response: ServerResponse): void {
    const gone = new AbortController();
    response.on('close', () => response.writableFinished || gone.abort());
    const handled = this.#handle(request, response, gone.signal)
      .then(() => void response.end())
      .catch((error: unknown) => (gone.signal.aborted ? undefined : this.#answerWith(error, response)))
      .finally(() => this.#calls.delete(handled));
    this.#calls.add(handled);
  }

  async #handle(request: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const { pathname, searchParams } = new URL(`http://gateway${request.url}`);
    const [, name = '', path = ''] = /^\/([^/]*)(.*)/.exec(pathname) ?? [];
    // Codex tries a WebSocket first. After this status it uses HTTP at once.
    if (request.headers.upgrade) return void response.writeHead(426);
    const service = this.#service;
    if (!service || !keyHeaderOf(request.headers, this.key))
      throw new Refusal({ status: 401, type: 'authentication_error' }, 'it lacks the key of a running job.');
    const provider = Object.hasOwn(service.providers, name) ? service.providers[name] : undefined;
    if (!provider) throw new Refusal({ status: 404 }, 'it names no provider of this job.');
    const url = addressFor(provider, path, searchParams);
    const headers = headersFor(provider, request.headers, this.key);
    const upstream = { url, headers, secrets: secretsOf(provider), signal };

    if (request.method === 'GET' && path === MODEL_INFO) return sendJson(response, 200, await modelInfo(upstream));
    // Harnesses ask for lists of models and the like, and do without them.
    if (request.method !== 'POST') return void response.writeHead(404);
    const route = routeOf(path);
    if (!route) throw new Refusal({ status: 404 }, `${clip(path, 200)} is not a call of a model.`);
    await this.#inTurn(() => this.#pass(request, response, route, upstream, service.meter));
  }

  async #pass(
    request: IncomingMessage,
    response: ServerResponse,
    route: Route,
    upstream: Upstream,
    meter: Meter,
  ): Promise<void> {
    const asked = await readRequest(request, route);
    const call = new Call(route.format, upstream.url.href, asked, this.#lastAnswered);
    if (route.free) return relay(upstream, asked.body, response, call);
    if (!(await meter.admit(call))) throw new Refusal(route.format.outOfBudget, "the job's budget is used.");
    try {
      await relay(upstream, asked.body, response, call);
    } finally {
      meter.settle(call);
      this.#remember(call, asked.body);
    }
  }

  #remember({ failure, isComplete }: Call, body: Buffer): void {
    if (isComplete) this.#lastAnswered = body;
    // A harness also makes small calls on the side, as for a title, whose success mends nothing.
    if (!failure && body.length < this.#failedSize / 2) return;
    [this.lastFailure, this.#failedSize] = [failure, failure ? body.length : 0];
  }

  #answerWith(error: unknown, response: ServerResponse): void {
    const { status, type, message } =
      error instanceof Refusal
        ? error
        : { status: 502, type: 'api_error', message: `The call to the model's provider failed: ${messageOf(error)}` };
    if (status !== 401) this.#note(status, message);
    // The harness must see that the reply was cut.
    if (response.headersSent) return void response.destroy();
    // Each provider's clients find their own fields in this.
    sendJson(response, status, { type: 'error', error: { type, code: type, message } });
    response.end();
  }

  #note(status: number, message: string): void {
    this.lastFailure = { status, message };
    if (this.#logged.has(message) || this.#logged.size >= MOST_LOGGED_REFUSALS) return;
    this.#logged.add(message);
    this.#service?.say(clip(message, 500));
  }
}
