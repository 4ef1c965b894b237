import { text } from 'node:stream/consumers';
import { SECOND } from '../../src/protocol/duration.ts';
import { usesProxy } from './proxy-variables.ts';

const TIMEOUT_MS = 60 * SECOND;

export type Transport = (
  target: URL,
  request: { method: string; headers: Record<string, string>; body?: string },
) => Promise<{ ok: boolean; text: () => Promise<string> }>;

export const overHttp: Transport = (target, request) => (usesProxy() ? proxied : direct)(target, request);

const proxied: Transport = async (target, request) => {
  const { send } = await import('./outbound.ts');
  const response = await send(target, { ...request, timeout: TIMEOUT_MS });
  return { ok: (response.statusCode ?? 500) < 300, text: () => text(response) };
};

/** Not `fetch`, nor an `import` of node:http: either loads a second HTTP stack, a sixth of an idle runner's memory. */
const direct: Transport = (target, { body, ...options }) =>
  new Promise((resolve, reject) => {
    const { request } = process.getBuiltinModule(target.protocol === 'https:' ? 'node:https' : 'node:http') as Pick<
      typeof import('node:https'),
      'request'
    >;
    const call = request(
      target,
      {
        ...options,
        headers: { ...options.headers, 'content-length': Buffer.byteLength(body ?? '') },
        timeout: TIMEOUT_MS,
      },
      (response) => resolve({ ok: (response.statusCode ?? 500) < 300, text: () => text(response) }),
    );
    call
      .on('timeout', () => call.destroy(new Error('it did not answer in time')))
      .on('error', reject)
      .end(body);
  });
