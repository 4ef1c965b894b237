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

/** Reads them oldest first, so that one posted meanwhile cannot push another off its page. */
export async function checks(rest: Rest, sha: string): Promise<Check[]> {
  const posted = await every(rest, Status, 'GET /statuses/{sha}', { sha, sort: 'highestindex' });
  const latest = new Map(posted.toSorted((a, b) => a.id - b.id).map((status) => [status.context, status]));
  return [...latest.values()].map(({ context, status, description, target_url }) => ({
    name: context,
    state: STATES[status] ?? 'failure',
    detail: detailOf(description, target_url),
    logId: null,
  }));
}
