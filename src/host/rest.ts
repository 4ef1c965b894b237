// Calls, replies and pages, in the style that GitHub set and Forgejo follows.
import { Octokit } from '@octokit/rest';
import * as z from 'zod';
import { HostError } from './error.ts';
import type { HostOptions } from './host.ts';
import { answered, exchange } from './transport.ts';

/** A method and a path template, such as `GET /issues/{number}`. */
export type Route = `${'GET' | 'POST' | 'PATCH' | 'PUT' | 'DELETE'}${'' | ` /${string}`}`;

/** What the template does not use goes into the query of a GET, or the body of a write. */
export type Params = Record<string, unknown>;

export interface Reply {
  status: number;
  headers: Headers;
  data: unknown;
}

export interface Connection {
  fetch: HostOptions['fetch'];
  baseUrl: string;
  headers: Record<string, string>;
  /** The parameter that asks for the largest page. */
  pageSize: Params;
  /** `refused` is a token that has just met a 401, and that a cache must not give again. */
  token(refused?: string): Promise<string>;
}

/** Bounds a list that is read whole, against a server that links its pages in a circle. */
export const MOST_PAGES = 200;
const MOST_RENAMES = 3;

// Octokit builds each request and `exchange` sends it: Octokit's own sender would wrap the errors of the caller's
// `fetch`, and take a reply that broke off halfway for an empty one.
const { endpoint } = new Octokit({ userAgent: 'sluice' }).request;

export function parse<Value>(schema: z.ZodType<Value>, data: unknown): Value {
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  const where = parsed.error.issues[0]?.path.join('.');
  throw new HostError('outage', `The forge's reply is not what its API promises${where ? ` (at ${where})` : ''}`);
}

/** The next page's query alone. A link's address is never used, so no link can lead the token elsewhere. */
export const nextQuery = ({ headers }: Reply): string | null =>
  /<[^>?]*\?([^>]*)>;\s*rel="next"/.exec(headers.get('link') ?? '')?.[1] ?? null;

export const paramsIn = (query: string | null): Record<string, string> =>
  Object.fromEntries([...new URLSearchParams(query ?? '')].filter(([name]) => /^(page|after|before)$/.test(name)));

export const clockOf = ({ headers }: Reply): number => Date.parse(headers.get('date') ?? '') || Date.now();

export const tooLong = (route: Route): HostError =>
  new HostError('rejected', `The forge's answer to ${route} has more than ${MOST_PAGES} pages`);

export class Rest {
  readonly connection: Connection;
  readonly #prefix: string;

  constructor(connection: Connection, prefix = '') {
    this.connection = connection;
    this.#prefix = prefix;
  }

  /** The same connection, with routes that start at this repository. */
  within({ owner, name }: { owner: string; name: string }): Rest {
    return new Rest(this.connection, `/repos/${encodeURIComponent(owner)}/${encodeURIComponent(name)}`);
  }

  async send(route: Route, params: Params = {}): Promise<Reply> {
    const token = await this.connection.token();
    try {
      return await this.#sendWith(token, route, params);
    } catch (error) {
      if (error instanceof HostError && error.fault === 'moved' && route.includes('{number}')) {
        // A transferred issue redirects as a renamed repository does; only in the second case does this throw.
        await this.send('GET');
        throw new HostError('not-found', `Issue #${String(params.number)} was transferred to another repository`);
      }
      const fresh = answered(error, 401) ? await this.connection.token(token) : token;
      if (fresh === token) throw error;
      return this.#sendWith(fresh, route, params);
    }
  }

  async write(route: Route, params?: Params): Promise<void> {
    await this.send(route, params);
  }

  async read<Value>(schema: z.ZodType<Value>, route: Route, params?: Params): Promise<Value> {
    return parse(schema, (await this.send(route, params)).data);
  }

  /** Reads through the redirects that a rename leaves, as long as they stay inside this API. */
  async follow<Value>(schema: z.ZodType<Value>, route: Route, renames = 0): Promise<Value> {
    try {
      return await this.read(schema, route);
    } catch (error) {
      const root = new URL(`${this.connection.baseUrl}/`).href;
      const target = answered(error, 301, 302, 307, 308) ? error.location?.href : undefined;
      if (!target?.startsWith(root) || renames === MOST_RENAMES) throw error;
      return new Rest(this.connection).follow(schema, `GET /${target.slice(root.length)}`, renames + 1);
    }
  }

  async page<Item>(
    schema: z.ZodType<Item[]>,
    route: Route,
    params: Params,
    query: string | null,
  ): Promise<{ items: Item[]; next: string | null }> {
    const reply = await this.send(route, { ...this.connection.pageSize, ...params, ...paramsIn(query) });
    return { items: parse(schema, reply.data), next: nextQuery(reply) };
  }

  /** Every page, by the `Link` header. */
  async list<Item>(schema: z.ZodType<Item[]>, route: Route, params: Params = {}): Promise<Item[]> {
    const all: Item[] = [];
    let query: string | null = null;
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const page: { items: Item[]; next: string | null } = await this.page(schema, route, params, query);
      all.push(...page.items);
      if (page.next === null) return all;
      query = page.next;
    }
    throw tooLong(route);
  }

  async #sendWith(token: string, route: Route, params: Params): Promise<Reply> {
    if (!/^[!-~]+$/.test(token))
      throw new HostError('unauthorized', 'The forge token is empty or has stray characters');
    const [verb, path = ''] = route.split(' ');
    const request = endpoint(`${verb} ${this.#prefix}${path}`, {
      baseUrl: this.connection.baseUrl,
      ...params,
    });
    const { url, method, headers } = request;
    const init = {
      method,
      headers: { ...(headers as Record<string, string>), ...this.connection.headers, authorization: `Bearer ${token}` },
      body: request.body ? JSON.stringify(request.body) : null,
    };
    const { response, text } = await exchange(this.connection.fetch, { url, init, secret: token });
    return { status: response.status, headers: response.headers, data: jsonIn(text, url) };
  }
}

function jsonIn(text: string, url: string): unknown {
  try {
    return text === '' ? undefined : JSON.parse(text);
  } catch {
    throw new HostError('outage', `The reply from ${new URL(url).host} is not JSON. Is that the forge's address?`);
  }
}
