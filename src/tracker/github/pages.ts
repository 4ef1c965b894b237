// Pages of the issue list. Page numbers slip when an issue changes between pages, and GitHub refuses deep ones, so
// each page instead asks for what was updated since the last one's end. An issue may come twice.
import * as z from 'zod';
import { cursorIn } from '../../host/payloads.ts';
import { clockOf, nextQuery, paramsIn, parse, type Rest } from '../../host/rest.ts';
import { timestamp } from '../../protocol/display.ts';
import { SECOND } from '../../protocol/duration.ts';
import { ListEntry, splitList } from '../common.ts';
import type { IssuePage, IssueQuery } from '../tracker.ts';

const PAGE_SIZE = 100;

const Entries = z.array(ListEntry);
/** `from` is inclusive. `link` is used only to cross a run of issues that share one second. */
const Cursor = z.object({ from: z.number().nullable(), link: z.string().nullable() });
type Cursor = z.infer<typeof Cursor>;

const advance = ({ from }: Cursor, reached: number, link: string): Cursor =>
  from === null || reached > from ? { from: reached, link: null } : { from, link };

export async function issuePage(rest: Rest, query: IssueQuery): Promise<IssuePage> {
  const resumed = cursorIn(Cursor, query.page);
  const cursor = resumed ?? { from: query.since, link: null };
  // With the newest first, any change shows on the first page, whose ETag then speaks for all the others.
  const newestFirst = !resumed && query.since !== null;
  const reply = await rest.send('GET /issues', {
    state: query.since === null ? 'open' : 'all',
    sort: 'updated',
    direction: newestFirst ? 'desc' : 'asc',
    per_page: PAGE_SIZE,
    // GitHub does not say whether `since` is inclusive.
    ...(cursor.from !== null && { since: timestamp(cursor.from - SECOND) }),
    ...paramsIn(cursor.link),
    ...(!resumed && query.etag && { headers: { 'if-none-match': query.etag } }),
  });
  const at = clockOf(reply);
  if (reply.status === 304) return { issues: [], pulls: [], next: null, etag: query.etag, at };

  const page = parse(Entries, reply.data);
  const link = nextQuery(reply);
  const reached = page.at(-1)?.updatedAt ?? at;
  // When the newest do not fit one page, the walk starts over from the oldest.
  const next = link === null ? null : newestFirst ? cursor : advance(cursor, reached, link);
  // A full page can hide a later change: always with the oldest first, and otherwise until its second has passed.
  const showsEveryChange = page.length < PAGE_SIZE || (newestFirst && reached < at);
  const etag = !resumed && showsEveryChange ? reply.headers.get('etag') : null;
  return { ...splitList(page), next: next && JSON.stringify(next), etag, at };
}
