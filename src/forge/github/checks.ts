import * as z from 'zod';
import { HostError } from '../../host/error.ts';
import { Text } from '../../host/payloads.ts';
import type { Rest } from '../../host/rest.ts';
import { answered, exchange, unless } from '../../host/transport.ts';
import { tail } from '../../protocol/text.ts';
import { detailOf, orUnreadable } from '../common.ts';
import type { Check, ForgeRepo } from '../forge.ts';
import { CheckRun, currentChecks, needsWorkflowRuns, WorkflowRun } from './runs.ts';

const LOG_LIMIT = 16_000;

const Status = z.object({ context: z.string(), state: z.string(), description: Text, target_url: Text });
const Statuses = z.object({ statuses: z.array(Status) }).transform((page) => page.statuses);
const CheckRuns = z.object({ check_runs: z.array(CheckRun) }).transform((page) => page.check_runs);
const WorkflowRuns = z.object({ workflow_runs: z.array(WorkflowRun) }).transform((page) => page.workflow_runs);

/** Whatever is not named here is a failure. */
const STATES: Record<string, Check['state']> = { success: 'success', pending: 'pending' };

const fromStatus = (status: z.infer<typeof Status>): Check => ({
  name: status.context,
  state: STATES[status.state] ?? 'failure',
  detail: detailOf(status.description, status.target_url),
  logId: null,
});

async function readStatuses(rest: Rest, sha: string): Promise<Check[]> {
  return (await rest.list(Statuses, 'GET /commits/{sha}/status', { sha })).map(fromStatus);
}

async function readRuns(rest: Rest, sha: string, forMerge: boolean): Promise<Check[]> {
  // This filter works within each suite, and every run of a workflow has a suite of its own.
  const runs = await rest.list(CheckRuns, 'GET /commits/{sha}/check-runs', { sha, filter: 'latest' });
  // Reading Actions is a permission of its own, and an Enterprise Server may not have them at all.
  const workflowRuns = needsWorkflowRuns(runs, forMerge)
    ? await unless([403, 404], rest.list(WorkflowRuns, 'GET /actions/runs', { head_sha: sha }))
    : null;
  return currentChecks(runs, workflowRuns ?? []);
}

/** A log can be larger than a Worker's memory. */
async function readEnd({ body }: Response): Promise<string> {
  let end = '';
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) end = tail(end + text, LOG_LIMIT);
  return end;
}

/** GitHub redirects to a signed address on another host, which is asked without the token. */
async function download(rest: Rest, id: number): Promise<string | null> {
  try {
    await rest.send('GET /actions/jobs/{id}/logs', { id });
    return null;
  } catch (error) {
    if (!answered(error, 302) || !error.location) throw error;
    const url = error.location.href;
    return (await exchange(rest.connection.fetch, { url, init: {}, secret: url, read: readEnd })).text;
  }
}

export const checksApi = (rest: Rest): Pick<ForgeRepo, 'checks' | 'checkLog'> => ({
  checks: async (sha, options) => [
    ...(await orUnreadable('statuses', readStatuses(rest, sha))),
    ...(await orUnreadable('check runs', readRuns(rest, sha, options?.forMerge ?? false))),
  ],

  async checkLog(id) {
    try {
      return await download(rest, id);
    } catch (error) {
      if (error instanceof HostError) return null;
      throw error;
    }
  },
});
