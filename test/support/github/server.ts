// The stand-in's HTTP side: its log, its faults and its webhooks.
import { createHmac, randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../src/protocol/text.ts';
import { answerApi } from './api.ts';
import { serveGit } from './git-http.ts';
import { repository } from './render.ts';
import { Denial, found, type Hub, type Repo } from './state.ts';

export interface Asked {
  method: string;
  /** Without `/api/v3` and the query, such as `/repos/acme/api/issues` or `/graphql`. */
  path: string;
  query: string;
  body: string;
}

export interface Fault {
  delayMs?: number;
  /** Answer with this status, or drop the connection. */
  fail?: number | 'drop';
  /** Do what was asked before failing. */
  afterWrite?: boolean;
  rateLimit?: { kind: 'primary' | 'secondary'; seconds: number };
}

export interface Controls {
  /** Every API request that has been answered, oldest first. A dropped one has status 0. Git is not listed. */
  requests: (Omit<Asked, 'body'> & { status: number })[];
  /** Asked before each API request. It may hold the request up by returning a promise. */
  fault: ((request: Asked) => Fault | void | Promise<Fault | void>) | null;
  /** Requests and replies that broke GitHub's description. `stop` throws if there are any. */
  violations: string[];
}

function failure(hub: Hub, { fail, rateLimit }: Fault) {
  const reply = (status: number, message: string, headers = {}) => ({
    status,
    headers,
    text: JSON.stringify({ message }),
  });
  if (rateLimit?.kind === 'secondary')
    return reply(403, 'You have exceeded a secondary rate limit.', { 'retry-after': rateLimit.seconds });
  if (rateLimit) {
    const reset = hub.now() / 1000 + rateLimit.seconds;
    return reply(403, 'API rate limit exceeded.', { 'x-ratelimit-remaining': 0, 'x-ratelimit-reset': reset });
  }
  return fail === undefined ? null : reply(fail === 'drop' ? 0 : fail, 'Server Error');
}

export function listener(hub: Hub, controls: Controls, validate: boolean) {
  async function serveApi(request: IncomingMessage, response: ServerResponse, { pathname, search }: URL) {
    const asked = { method: request.method!, path: pathname.replace(/^\/api(\/v3)?/, ''), query: search.slice(1) };
    const body = await readText(request).catch(() => null);
    if (body === null) return;
    const fault = (await controls.fault?.({ ...asked, body })) ?? {};
    if (fault.delayMs) await sleep(fault.delayMs);
    if (fault.afterWrite) answerApi(hub, request, body, validate);
    const { status, headers, text } = failure(hub, fault) ?? answerApi(hub, request, body, validate);
    controls.requests.push({ ...asked, status });
    if (status === 0) return void response.destroy();
    const date = new Date(hub.now()).toUTCString();
    response.writeHead(status, { 'content-type': 'application/json; charset=utf-8', date, ...headers }).end(text);
  }

  function serveLog(request: IncomingMessage, response: ServerResponse, { pathname }: URL) {
    if (request.headers.authorization) throw new Error('A token was sent to the store of logs, which is another host.');
    const [repoId, runId] = pathname.split('/').slice(2).map(Number);
    response.end(found(hub.repos.get(repoId!)?.checkRuns.find(({ id }) => id === runId)).log);
  }

  return async (request: IncomingMessage, response: ServerResponse) => {
    const url = new URL(request.url!, hub.origin);
    try {
      if (url.pathname.startsWith('/api/')) await serveApi(request, response, url);
      else if (url.pathname.startsWith('/_logs/')) serveLog(request, response, url);
      else await serveGit(hub, request, response);
    } catch (error) {
      if (!(error instanceof Denial)) controls.violations.push(`${request.method} ${request.url}: ${messageOf(error)}`);
      const headers = { 'content-type': 'text/plain', 'www-authenticate': 'Basic realm="GitHub"' };
      response.writeHead(error instanceof Denial ? error.status : 400, headers).end(messageOf(error));
    }
  };
}

/** As on GitHub, a delivery that fails is not tried again. */
export function deliver(hub: Hub, repo: Repo, event: string, payload: () => object, signal: AbortSignal) {
  for (const { url, secret } of repo.hooks.filter(({ events }) => events.includes(event))) {
    const body = JSON.stringify({ ...payload(), repository: repository(hub, repo) });
    const headers = {
      'content-type': 'application/json',
      'x-github-event': event,
      'x-github-delivery': randomUUID(),
      'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
    };
    fetch(url, { method: 'POST', headers, body, signal })
      .then((reply) => reply.arrayBuffer())
      .catch(() => {});
  }
}
