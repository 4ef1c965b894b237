import * as z from 'zod';
import { HostError } from '../../host/error.ts';
import { Text } from '../../host/payloads.ts';
import type { Rest } from '../../host/rest.ts';
import { answered, exchange } from '../../host/transport.ts';
import { tail } from '../../protocol/text.ts';
import { detailOf } from '../common.ts';
import type { Check, ForgeRepo } from '../forge.ts';

const LOG_LIMIT = 16_000;

const Status = z.object({ context: z.string(), state: z.string(), description: Text, target_url: Text });
const Run = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  conclusion: Text,
  html_url: Text,
  output: z.object({ title: Text, summary: Text }),
  app: z.object({ slug: Text }).nullish(),
});
type Run = z.infer<typeof Run>;

const Statuses = z.object({ statuses: z.array(Status) }).transform((page) => page.statuses);
const Runs = z.object({ check_runs: z.array(Run) }).transform((page) => page.check_runs);

/** Whatever is not named here is a failure. */
const STATES: Record<string, Check['state']> = {
  success: 'success',
  pending: 'pending',
  neutral: 'skipped',
  skipped: 'skipped',
};

const fromStatus = (status: z.infer<typeof Status>): Check => ({
  name: status.context,
  state: STATES[status.state] ?? 'failure',
  detail: detailOf(status.description, status.target_url),
  logId: null,
});

const fromRun = (run: Run): Check => ({
  name: run.name,
  state: run.status === 'completed' ? (STATES[run.conclusion] ?? 'failure') : 'pending',
  detail: detailOf(run.output.title, run.output.summary, run.html_url),
  // A job of GitHub Actions has the id of its check run.
  logId: run.app?.slug === 'github-actions' ? run.id : null,
});

/** Two workflows may each have a job of one name, so a newer run displaces only one that was called off. */
const superseded = (run: Run, runs: Run[]): boolean =>
  ['cancelled', 'stale'].includes(run.conclusion) &&
  runs.some((other) => other.id > run.id && other.name === run.name && other.app?.slug === run.app?.slug);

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
  async checks(sha) {
    const statuses = await rest.list(Statuses, 'GET /commits/{sha}/status', { sha });
    const runs = await rest.list(Runs, 'GET /commits/{sha}/check-runs', { sha, filter: 'latest' });
    return [...statuses.map(fromStatus), ...runs.filter((run) => !superseded(run, runs)).map(fromRun)];
  },

  async checkLog(id) {
    try {
      return await download(rest, id);
    } catch (error) {
      if (error instanceof HostError) return null;
      throw error;
    }
  },
});
