import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';

import type { TrackerIssue } from '../../src/backlog/issue.ts';
import type { HostApi } from './host.ts';

/** A loopback server that lasts for one test. Resolves to its origin. */
export async function serve(listener: (request: IncomingMessage, response: ServerResponse) => unknown) {
  const server = createServer((request, response) => void listener(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Every issue of a query, as last seen. `between` runs after the first page. */
export async function walk(api: HostApi, since: number | null, between?: (first: TrackerIssue[]) => Promise<unknown>) {
  const seen = new Map<number, TrackerIssue>();
  let page: string | null = null;
  do {
    const { issues, next } = await api.issues({ since, page, etag: null });
    for (const issue of issues) seen.set(issue.number, issue);
    if (page === null) await between?.(issues);
    page = next;
  } while (page !== null);
  return seen;
}

export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

export const FIRST_PAGE = { since: null, page: null, etag: null };
