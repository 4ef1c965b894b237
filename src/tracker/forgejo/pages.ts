// Pages of the issue list, which comes newest-created first and only by page number. An issue that leaves the list
// pulls the later ones forward, so when the total has shrunk the walk steps back. An issue may come twice.
import * as z from 'zod';
import { PAGE_SIZE, totalOf } from '../../host/forgejo/pages.ts';
import { cursorIn, listOf } from '../../host/payloads.ts';
import { clockOf, nextQuery, parse, type Rest } from '../../host/rest.ts';
import { timestamp } from '../../protocol/display.ts';
import { ListEntry, splitList } from '../common.ts';
import type { IssuePage, IssueQuery } from '../tracker.ts';

const Entries = listOf(ListEntry);
/** The page to read, with the list's total and the server's page size as they were last seen. */
const Cursor = z.object({ page: z.number(), total: z.number().nullable(), size: z.number() });

export async function issuePage(rest: Rest, query: IssueQuery): Promise<IssuePage> {
  const cursor = cursorIn(Cursor, query.page);
  const page = cursor?.page ?? 1;
  const filter = query.since === null ? { state: 'open' } : { state: 'all', since: timestamp(query.since) };
  const reply = await rest.send('GET /issues', { ...filter, page, limit: PAGE_SIZE });
  const found = parse(Entries, reply.data);

  const total = totalOf(reply);
  const size = cursor?.size ?? (found.length || PAGE_SIZE);
  const pagesSlipped = page > 1 ? Math.ceil(((cursor?.total ?? total) - total) / size) : 0;
  const following = pagesSlipped > 0 ? Math.max(1, page - pagesSlipped) : nextQuery(reply) === null ? null : page + 1;
  const next = following === null ? null : JSON.stringify({ page: following, total, size });
  return { ...splitList(found), next, etag: null, at: clockOf(reply) };
}
