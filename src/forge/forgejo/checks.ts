import * as z from 'zod';
import { every } from '../../host/forgejo/pages.ts';
import { Text } from '../../host/payloads.ts';
import type { Rest } from '../../host/rest.ts';
import { detailOf } from '../common.ts';
import type { Check } from '../forge.ts';

const Status = z.object({
  id: z.number(),
  context: z.string(),
  status: z.string(),
  description: Text,
  target_url: Text,
});

/** Whatever is not named here is a failure. */
const STATES: Record<string, Check['state']> = {
  success: 'success',
  pending: 'pending',
  warning: 'skipped',
  skipped: 'skipped',
};

/** Actions has no status of its own for a job that was skipped or cancelled. Its description is never translated. */
function stateOf({ status, description }: z.infer<typeof Status>): Check['state'] {
  const state = STATES[status] ?? 'failure';
  if (state === 'success' && description === 'Has been skipped') return 'skipped';
  return state === 'failure' && description === 'Has been cancelled' ? 'cancelled' : state;
}

/** Reads them oldest first, so that one posted meanwhile cannot push another off its page. */
export async function checks(rest: Rest, sha: string): Promise<Check[]> {
  const posted = await every(rest, Status, 'GET /statuses/{sha}', { sha, sort: 'highestindex' });
  const latest = new Map(posted.toSorted((a, b) => a.id - b.id).map((status) => [status.context, status]));
  return [...latest.values()].map((status) => ({
    name: status.context,
    state: stateOf(status),
    detail: detailOf(status.description, status.target_url),
    logId: null,
  }));
}
