import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import * as z from 'zod';
import { SECOND } from '../../../src/protocol/duration.ts';
import type { JobView } from '../../../src/protocol/views.ts';
import { type Client, Unreachable } from '../../system/client.ts';
import { addFlags, parseFlags } from '../config/flags.ts';
import { Failure } from '../../system/failure.ts';
import { examples, ISSUE_FORMS, optionsOf } from '../command.ts';
import { logPieces } from '../paging.ts';
import { present, say, write } from '../terminal/output.ts';
import { jobHeading } from '../terminal/history.ts';
import { printable } from '../../../src/protocol/display.ts';
import { withWorker } from '../worker.ts';

const LogsFlags = z.object({
  follow: z.boolean().default(false).describe('Keep printing until the work on the issue ends'),
  job: z.int().positive().optional().describe('Only this job, by the number that `sluice show` gives'),
});

export function define(command: Command): void {
  command.argument('<issue>', ISSUE_FORMS);
  addFlags(command, LogsFlags);
  examples(command, {
    'sluice logs acme/api#12': "The output of all the issue's jobs, oldest first",
    'sluice logs 12 --follow': 'Watch the agent at work',
  });
  command.action((issue: string) => {
    const options = optionsOf(command);
    const flags = parseFlags(LogsFlags, options);
    return withWorker(options, async ({ client, passive, attached }) => {
      const jobs = new Map<number, JobView & { text: string }>();
      try {
        for await (const [job, text] of logsOf(client, issue, { ...flags, follow: flags.follow && !passive })) {
          if (!options.json && !jobs.has(job.id)) say(jobHeading(job));
          jobs.set(job.id, { ...job, text: options.json ? (jobs.get(job.id)?.text ?? '') + text : '' });
          if (!options.json) await write(printable(text));
        }
      } catch (error) {
        if (!(flags.follow && attached && error instanceof Unreachable)) throw error;
        say('The drain or server has ended, so there is nothing more to follow.');
      }
      if (jobs.size === 0) say('No agent has run for this issue yet.');
      await present(options, { jobs: [...jobs.values()] }, () => []);
    });
  });
}

async function* logsOf(
  client: Client,
  name: string,
  { follow, job: only }: z.infer<typeof LogsFlags>,
): AsyncGenerator<[JobView, string]> {
  const places = new Map<number, { next: number; ended: boolean }>();
  for (;;) {
    const { issue, jobs: all } = await client('story', { issue: name });
    const jobs = all.filter(({ id }) => only === undefined || id === only).sort((a, b) => a.id - b.id);
    if (only !== undefined && jobs.length === 0) throw new Failure(`Job ${only} is not one of this issue's jobs.`);
    for (const job of jobs.filter(({ id, startedAt, result }) => (startedAt ?? result) && !places.get(id)?.ended)) {
      for await (const { text, next, ended } of logPieces(client, job.id, places.get(job.id)?.next ?? 0)) {
        places.set(job.id, { next, ended });
        yield [job, text];
      }
    }
    const moreJobs = only === undefined && (issue.state === 'queued' || issue.state === 'dispatched');
    if (!follow || !(moreJobs || jobs.some(({ state }) => state !== 'ended'))) return;
    await sleep(SECOND);
  }
}
