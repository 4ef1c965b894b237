// Reads a model call's body, and decides whether the provider may be sent it.
import type { IncomingMessage } from 'node:http';
import type { Route } from './routes.ts';
import { decoded } from './streams.ts';

/** Above what any provider takes. */
const BODY_LIMIT = 64 * 2 ** 20;

/** The gateway's own answer to a call that it does not pass on. */
export class Refusal extends Error {
  readonly status: number;
  readonly type: string;

  constructor({ status, type = 'invalid_request_error' }: { status: number; type?: string }, why: string) {
    super(`Sluice's gateway refused this call: ${why}`);
    this.status = status;
    this.type = type;
  }
}

export interface ModelRequest {
  body: Buffer;
  model: string;
  searches: number;
}

export async function readRequest(incoming: IncomingMessage, route: Route): Promise<ModelRequest> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of decoded(incoming).iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > BODY_LIMIT) throw new Refusal({ status: 413 }, `it is larger than ${BODY_LIMIT / 2 ** 20} MiB.`);
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks);
  const { data, error } = route.format.request.safeParse(parse(body));
  const [issue] = error?.issues ?? [];
  if (!data) throw new Refusal({ status: 400 }, `${issue?.message} (at ${issue?.path.join('.') || 'its top'}).`);
  return { body, model: route.model ?? data.model ?? 'unnamed', searches: data.searches ?? 0 };
}

/** The provider gets the very bytes that came, so it must not be able to read more in them than was checked. */
function parse(body: Buffer): unknown {
  // JSON's syntax and every checked value are ASCII, and this is several times faster than UTF-8.
  const text = body.toString('latin1');
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new Refusal({ status: 400 }, 'its body is not JSON.');
  }
  // Of a repeated field JSON.parse keeps the last, and a provider may keep the first.
  if (stringsWritten(text) !== stringsKept(value)) throw new Refusal({ status: 400 }, 'its body repeats a field.');
  return value;
}

function stringsWritten(json: string): number {
  let quotes = 0;
  for (let at = json.indexOf('"'); at !== -1; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) quotes++;
  }
  return quotes / 2;
}

function stringsKept(value: unknown): number {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? 1 : 0;
  const children: unknown[] = Object.values(value);
  return children.reduce<number>((sum, child) => sum + stringsKept(child), Array.isArray(value) ? 0 : children.length);
}
