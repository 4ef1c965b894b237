import type * as z from 'zod';
import { listOf } from '../payloads.ts';
import { MOST_PAGES, parse, tooLong, type Params, type Reply, type Rest, type Route } from '../rest.ts';

/** A server may be set to give fewer, so a short page does not mean the end. */
export const PAGE_SIZE = 50;

export const totalOf = ({ headers }: Reply): number => Number(headers.get('x-total-count') ?? Infinity);

/** The items of a list that sends no `Link`: until its total is reached or, without one, a page is empty. */
export async function* numbered<Item>(
  rest: Rest,
  item: z.ZodType<Item>,
  route: Route,
  params: Params = {},
): AsyncGenerator<Item> {
  for (let page = 1, seen = 0; page <= MOST_PAGES; page++) {
    const reply = await rest.send(route, { ...params, page, limit: PAGE_SIZE });
    const items = parse(listOf(item), reply.data);
    yield* items;
    seen += items.length;
    if (items.length === 0 || seen >= totalOf(reply)) return;
  }
  throw tooLong(route);
}

export async function every<Item>(rest: Rest, item: z.ZodType<Item>, route: Route, params?: Params): Promise<Item[]> {
  const items: Item[] = [];
  for await (const each of numbered(rest, item, route, params)) items.push(each);
  return items;
}
