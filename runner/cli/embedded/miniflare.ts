import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as MiniflareModule from 'miniflare';
import { usesProxy } from '../../system/proxy-variables.ts';
import type { Log } from './log.ts';
import { OUTBOUND_WORKER, relay } from './outbound.ts';
import type { Plan } from './plan.ts';

// An import would first scan these megabytes of CommonJS for their exports.
const { Miniflare } = createRequire(import.meta.url)('miniflare') as typeof MiniflareModule;

/**
 * Two things that Cloudflare's edge does and bare workerd does not. It hides the stack of an uncaught exception.
 * And it lets a refusal reach a client that is still sending, where workerd would reset the connection.
 */
const EDGE = `
  import worker from './worker.js';
  export * from './worker.js';
  const MOST_DRAINED = 16 * 1024 * 1024;
  export default {
    ...worker,
    async fetch(request, env, context) {
      try {
        return await worker.fetch(request, env, context);
      } catch (error) {
        console.error(error?.stack ?? error);
        return new Response('The Worker failed. Its log says why.\\n', { status: 500 });
      } finally {
        const length = Number(request.headers.get('content-length'));
        if (length > 0 && length <= MOST_DRAINED && request.body?.locked === false) {
          await request.body.pipeTo(new WritableStream()).catch(() => {});
        }
      }
    },
  };`;

/** The Worker of wrangler.toml, on a free port of loopback, with nothing that calls home. */
export function createMiniflare(plan: Plan, log: Log): MiniflareModule.Miniflare {
  const { name, compatibility_date, compatibility_flags, d1_databases, queues, durable_objects } = plan.manifest;
  const [database] = d1_databases;
  const [producer] = queues.producers;
  const [notifier] = durable_objects.bindings;
  const consumers = plan.passive ? [] : queues.consumers;
  const secrets = Object.entries(plan.secrets).map(([key, value]) => [key, { type: 'text', value }] as const);
  const contents = readFileSync(plan.program.bundle, 'utf8');
  const outbound = {
    name: 'outbound',
    compatibilityDate: compatibility_date,
    manifest: { mainModule: 'outbound.js', modules: { 'outbound.js': { type: 'esm', contents: OUTBOUND_WORKER } } },
    env: { RELAY: { type: 'node-handler', handler: relay } },
  } as const;

  return new Miniflare({
    host: '127.0.0.1',
    port: 0,
    cf: false,
    enableDevRegistry: false,
    logRequests: false,
    telemetry: { enabled: false },
    resourcePersistencePath: plan.paths.storage,
    handleStructuredLogs: ({ level, message }) => log(level, message),
    workers: [
      {
        config: {
          name,
          compatibilityDate: compatibility_date,
          compatibilityFlags: compatibility_flags,
          manifest: {
            mainModule: 'edge.js',
            modules: { 'edge.js': { type: 'esm', contents: EDGE }, 'worker.js': { type: 'esm', contents } },
          },
          env: {
            ...Object.fromEntries(secrets),
            // The id names the file on disk: another would be another, empty ledger.
            [database.binding]: { type: 'd1', id: 'ledger' },
            [producer.binding]: { type: 'queue', name: producer.queue },
            [notifier.name]: { type: 'durable-object', worker: name, exportName: notifier.class_name },
          },
          exports: { [notifier.class_name]: { type: 'durable-object', storage: 'sqlite' } },
          triggers: consumers.map((consumer) => ({
            type: 'queue',
            name: consumer.queue,
            maxBatchSize: consumer.max_batch_size,
            maxBatchTimeout: consumer.max_batch_timeout,
          })),
        },
        ...(usesProxy() && { dev: { outboundService: { type: 'worker', worker: outbound.name } } }),
      },
      ...(usesProxy() ? [{ config: outbound }] : []),
    ],
  });
}
