import isDeepEqual from 'fast-deep-equal';
import type * as z from 'zod';
import { listOf } from '../payloads.ts';
import { MOST_PAGES, parse, tooLong, type Params, type Reply, type Rest, type Route } from '../rest.ts';

/** A server may be set to give fewer, so a short page does not mean the end. */
export const PAGE_SIZE = 50;

export const totalOf = ({ headers }: Reply): number => Number(headers.get('x-total-count') ?? Infinity);

/** The pages of a list that sends no `Link`, up to an empty one. `isLast` says that the reply's total is reached. */
async function* pagesOf<Item>(
  rest: Rest,
  item: z.ZodType<Item>,
  route: Route,
  params: Params,
): AsyncGenerator<{ items: Item[]; isLast: boolean }> {
  let previous: unknown;
  for (let page = 1, seen = 0; page <= MOST_PAGES; page++) {
    const reply = await rest.send(route, { ...params, page, limit: PAGE_SIZE });
    const items = parse(listOf(item), reply.data);
    // A server that does not page this list gives all of it every time.
    if (items.length === 0 || isDeepEqual(reply.data, previous)) return;
    previous = reply.data;
    seen += items.length;
    // A total that equals a full page may be only that page's length.
    const total = totalOf(reply);
    yield { items, isLast: seen >= total && !(total === PAGE_SIZE && items.length === PAGE_SIZE) };
  }
  throw tooLong(route);
}

/** The items of a list, until its total is reached or, without one, a page is empty. */
export async function* numbered<Item>(
  rest: Rest,
  item: z.ZodType<Item>,
  route: Route,
  params: Params = {},
): AsyncGenerator<Item> {
  for await (const { items, isLast } of pagesOf(rest, item, route, params)) {
    yield* items;
    if (isLast) return;
  }
}

/** For a list whose total cannot be believed. It costs one request more than `every`. */
export async function untilEmpty<Item>(
  rest: Rest,
  item: z.ZodType<Item>,
  route: Route,
  params: Params,
): Promise<Item[]> {
  const all: Item[] = [];
  for await (const { items } of pagesOf(rest, item, route, params)) all.push(...items);
  return all;
}

export async function every<Item>(rest: Rest, item: z.ZodType<Item>, route: Route, params?: Params): Promise<Item[]> {
  const items: Item[] = [];
  for await (const each of numbered(rest, item, route, params)) items.push(each);
  return items;
}
