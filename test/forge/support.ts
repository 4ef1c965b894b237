import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import type { RepoApi, Ticket } from '../../src/forge/forge.ts';

/** A loopback server that lasts for one test. Resolves to its origin. */
export async function serve(listener: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const server = createServer((request, response) => void listener(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Every ticket of a query, as last seen. `between` runs after the first page. */
export async function walk(api: RepoApi, since: number | null, between?: (first: Ticket[]) => Promise<unknown>) {
  const seen = new Map<number, Ticket>();
  let page: string | null = null;
  do {
    const { tickets, next } = await api.tickets({ since, page, etag: null });
    for (const ticket of tickets) seen.set(ticket.number, ticket);
    if (page === null) await between?.(tickets);
    page = next;
  } while (page !== null);
  return seen;
}

export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

export const FIRST_PAGE = { since: null, page: null, etag: null };
