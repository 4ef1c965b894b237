import { endpoints, type Operation, type Output, type Request } from '../../src/protocol/endpoints.ts';
import { PROTOCOL_HEADER, PROTOCOL_VERSION } from '../../src/protocol/job.ts';
import { Refusal, RefusalBody } from '../../src/protocol/refusal.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { Failure } from './failure.ts';
import { overHttp, type Transport } from './transport.ts';

export interface Connection {
  url: string;
  token: string;
}

/** No answer came from a Worker. Whether the call took effect is unknown. */
export class Unreachable extends Failure {}

export type Client = <Name extends Operation>(name: Name, input: Request<Name>) => Promise<Output<Name>>;

export const headersFor = (token: string): Record<string, string> => ({
  authorization: `Bearer ${token}`,
  [PROTOCOL_HEADER]: String(PROTOCOL_VERSION),
});

/** Calls the Worker. Throws a `Refusal` when it says no, and `Unreachable` when it says nothing. */
export function connect({ url, token }: Connection, send: Transport = overHttp): Client {
  return async <Name extends Operation>(name: Name, input: Request<Name>) => {
    const { method, path, output } = endpoints[name];
    const fields: Record<string, unknown> = { ...input };
    const filled = path.replace(/\{(\w+)\}/g, (_, key: string) => {
      const value = String(fields[key]);
      delete fields[key];
      return encodeURIComponent(value);
    });
    const target = new URL(url.replace(/\/+$/, '') + filled);
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    if (method === 'get') for (const [key, value] of given) target.searchParams.set(key, String(value));

    let ok: boolean, body: unknown;
    try {
      const response = await send(target, {
        method: method.toUpperCase(),
        headers: { ...headersFor(token), 'content-type': 'application/json' },
        ...(method !== 'get' && { body: JSON.stringify(fields) }),
      });
      ok = response.ok;
      body = JSON.parse(await response.text());
    } catch (error) {
      throw new Unreachable(`No Sluice Worker answers at ${url}: ${messageOf(error) || 'the connection was refused'}`);
    }
    if (ok) return output.parse(body) as Output<Name>;
    const refusal = RefusalBody.safeParse(body);
    if (!refusal.success) throw new Unreachable(`The server at ${url} is not a Sluice Worker.`);
    throw new Refusal(refusal.data.error.code, refusal.data.error.message);
  };
}
