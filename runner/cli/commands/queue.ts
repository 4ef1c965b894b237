import type { Command } from 'commander';
import * as z from 'zod';
import { parseRepoAddress } from '../../../src/protocol/address.ts';
import { IssueState, Lane } from '../../../src/protocol/vocabulary.ts';
import { addFlags, parseFlags } from '../config/flags.ts';
import { examples, optionsOf } from '../command.ts';
import { allIssues } from '../paging.ts';
import { present, say } from '../terminal/output.ts';
import { table } from '../terminal/table.ts';
import { ISSUE_COLUMNS } from '../terminal/views.ts';
import { withWorker } from '../worker.ts';

const QueueFlags = z.object({
  lane: Lane.optional().describe('Only this lane'),
  state: IssueState.optional().describe('Only issues in this state'),
  repo: z.string().optional().describe('Only this repository'),
  limit: z.int().positive().default(50).describe('The most issues to list'),
  all: z.boolean().default(false).describe('List every issue'),
});

export function define(command: Command): void {
  command.argument('[scope]', 'Only this scope');
  addFlags(command, QueueFlags);
  examples(command, {
    'sluice queue --lane headless': 'What is next, and why the rest waits',
    'sluice queue --state blocked --all --json': 'Every blocked issue, for a script',
  });
  command.action((scope: string | undefined) => {
    const options = optionsOf(command);
    const { lane, state, repo: typed, limit, all } = parseFlags(QueueFlags, options);
    const address = parseRepoAddress(typed ?? '');
    const repo = address ? `${address.owner}/${address.name}` : typed;
    // A merged issue is closed, so it has no rank.
    const order = state === 'done' ? 'recent' : 'rank';
    return withWorker(options, async ({ client }) => {
      const filter = { scope, lane, state, repo, order } as const;
      const most = all ? Infinity : limit;
      const found = await allIssues(client, { ...filter, limit: most + 1 });
      const [issues, more] = [found.slice(0, most), found.length > most];
      await present(options, { issues, more }, (screen) =>
        issues.length > 0 ? table(issues, Object.values(ISSUE_COLUMNS), screen) : ['No issues match.'],
      );
      if (more) say(`These are the first ${limit}. For the rest, pass --all.`);
    });
  });
}
