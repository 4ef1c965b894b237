import { Denial, type Caller, type Hub, type Repo } from '../state.ts';

/** GitHub has been seen to refuse page numbers beyond this many items. */
const DEEPEST_ITEM = 1000;

export interface Call {
  hub: Hub;
  caller: Caller;
  /** Only on paths that name one. */
  repo: Repo;
  url: URL;
  /** From the path and the query. */
  params: Record<string, string>;
  body: ReturnType<typeof JSON.parse>;
}

export interface Answer {
  status: number;
  json?: unknown;
  headers?: Record<string, string>;
}

/** By the operation's id in GitHub's description: the App permission that it needs (or `jwt`), and its handler. */
export type Routes = Record<string, [permission: string, handle: (call: Call) => Answer]>;

export const ok = (json: unknown, status = 200): Answer => ({ status, json });

/** Takes no more from `items` than the page needs. */
export function paged<Item>(call: Call, items: Iterable<Item>, show: (page: Item[]) => unknown): Answer {
  const size = Math.min(Number(call.params.per_page ?? 30), 100);
  const page = Number(call.params.page ?? 1);
  if (page * size > DEEPEST_ITEM && call.url.pathname.endsWith('/issues'))
    throw new Denial(422, 'Pagination with the page parameter is not supported for large datasets');
  const taken = Iterator.from(items)
    .drop((page - 1) * size)
    .take(size + 1)
    .toArray();
  const next = new URL(call.url);
  next.pathname = next.pathname.replace(/\/repos\/[^/]+\/[^/]+/, () => `/repositories/${call.repo.id}`);
  next.searchParams.set('page', String(page + 1));
  const headers = taken.length > size ? { link: `<${next.href}>; rel="next"` } : undefined;
  return { ...ok(show(taken.slice(0, size))), headers };
}

export const listed = <Item>(call: Call, items: Iterable<Item>, show: (item: Item) => unknown) =>
  paged(call, items, (page) => page.map(show));

export const inState =
  (state = 'open') =>
  (issue: { open: boolean }) =>
    state === 'all' || issue.open === (state === 'open');
