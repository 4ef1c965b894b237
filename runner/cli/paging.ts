import type { Request } from '../../src/protocol/endpoints.ts';
import type { EventView, IssueView } from '../../src/protocol/views.ts';
import type { Client } from '../system/client.ts';

const PAGE = 1000;

/** Every matching issue, up to the filter's `limit` or the first issue for which `until` is true. */
export async function allIssues(
  client: Client,
  { limit = Infinity, ...filter }: Request<'issues'>,
  until: (issue: IssueView) => boolean = () => false,
): Promise<IssueView[]> {
  const found = new Map<number, IssueView>();
  for (let offset = 0, more = true; more && offset < limit;) {
    const page = await client('issues', { ...filter, offset, limit: Math.min(PAGE, limit - offset) });
    for (const issue of page.issues) {
      if (until(issue)) return [...found.values()];
      // The order can shift between pages, so an issue may come twice.
      found.set(issue.id, issue);
    }
    offset += page.issues.length;
    more = page.more;
  }
  return [...found.values()];
}

/** The audit log from `after` to its present end. */
export async function* eventPages(client: Client, filter: Request<'events'>): AsyncGenerator<EventView[]> {
  for (let { after } = filter, full = true; full;) {
    const { events } = await client('events', { ...filter, after, limit: PAGE });
    if (events.length > 0) yield events;
    after = events.at(-1)?.id;
    full = events.length === PAGE;
  }
}

/** A job's log from `from` to its present end. The last piece may be empty. */
export async function* logPieces(
  client: Client,
  job: number,
  from: number,
): AsyncGenerator<{ text: string; next: number; ended: boolean }> {
  for (let at = from, more = true; more;) {
    const piece = await client('log', { job, from: at });
    yield piece;
    more = piece.next > at;
    at = piece.next;
  }
}
