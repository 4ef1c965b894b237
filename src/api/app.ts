// The HTTP routes.
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import * as z from 'zod';
import { BODY_LIMIT, type Endpoint, endpoints, NOTIFIER_PATH, type Operation } from '../protocol/endpoints.ts';
import { Refusal, REFUSAL_STATUS } from '../protocol/refusal.ts';
import { ForgeKind } from '../protocol/vocabulary.ts';
import { notifierOf } from '../runtime/env.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { describe, log } from '../runtime/log.ts';
import { authorize } from './auth.ts';
import { handlers } from './handlers.ts';
import { metrics } from './metrics.ts';
import { openApi } from './openapi.ts';
import { receiveWebhook } from './webhooks.ts';

export interface AppEnv {
  Bindings: { run: Invocation };
}

export const api = new Hono<AppEnv>();

api.use(
  bodyLimit({
    maxSize: BODY_LIMIT,
    onError: () => {
      throw new Refusal('too-large', `The request is larger than the limit of ${BODY_LIMIT} bytes.`);
    },
  }),
);

api.get('/healthz', (c) => c.json({ ok: true }));
api.get('/openapi.json', (c) => c.json(openApi()));
api.get('/metrics', (c) => metrics(c.env.run, c.req.raw));

for (const [name, endpoint] of Object.entries(endpoints) as [Operation, Endpoint][]) {
  const handle = handlers[name] as (run: Invocation, input: unknown, caller: string) => Promise<unknown>;
  api.on(endpoint.method, endpoint.path.replace(/\{(\w+)\}/g, ':$1'), async (c) => {
    const caller = await authorize(c.env.run, c.req.raw, endpoint.role);
    const output = await handle(c.env.run, await inputOf(c, endpoint), caller);
    // Parsing drops whatever a row holds beyond what the endpoint promises.
    return Response.json(endpoint.output.parse(output), { status: endpoint.status ?? 200 });
  });
}

api.get(NOTIFIER_PATH, async (c) => {
  await authorize(c.env.run, c.req.raw, 'runner');
  if (c.req.header('upgrade')?.toLowerCase() !== 'websocket')
    throw new Refusal('invalid', 'The notifier is a WebSocket.');
  return notifierOf(c.env.run.env).fetch(c.req.raw);
});

for (const kind of ForgeKind.options) {
  api.post(`/webhooks/${kind}`, async (c) => {
    await receiveWebhook(c.env.run, kind, c.req.raw);
    return c.json({}, 202);
  });
}

api.notFound((c) => refuse(new Refusal('not-found', `There is no ${c.req.method} route here. See /openapi.json.`)));

api.onError((error, c) => {
  if (error instanceof Refusal) return refuse(error);
  log('error', 'A request failed', { path: c.req.path, ...describe(error) });
  return refuse(new Refusal('internal', 'The Worker failed. Its log has the cause.'));
});

function refuse({ code, message }: Refusal): Response {
  return Response.json({ error: { code, message } }, { status: REFUSAL_STATUS[code] });
}

async function inputOf(c: Context<AppEnv>, { method, input }: Endpoint): Promise<unknown> {
  const text = method === 'get' ? '' : await c.req.text();
  let body: unknown;
  try {
    body = text.trim() === '' ? {} : JSON.parse(text);
  } catch {
    throw new Refusal('invalid', 'The body is not JSON.');
  }
  const parsed = input.safeParse({ ...(method === 'get' ? c.req.query() : Object(body)), ...c.req.param() });
  if (!parsed.success) throw new Refusal('invalid', z.prettifyError(parsed.error));
  return parsed.data;
}
