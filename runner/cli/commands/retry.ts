import type { Command } from 'commander';
import { PARKED } from '../../../src/protocol/vocabulary.ts';
import type { Client } from '../../system/client.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { actOnIssues } from '../act.ts';
import { examples, ISSUE_FORMS, optionsOf } from '../command.ts';
import { allIssues } from '../paging.ts';
import { say } from '../terminal/output.ts';
import { withWorker } from '../worker.ts';

interface RetryFlags {
  all?: boolean;
  scope?: string;
  fresh?: boolean;
  guidance?: string;
}

export function define(command: Command): void {
  command
    .argument('[issues...]', ISSUE_FORMS)
    .option('--all', 'Every parked issue')
    .option('--scope <name>', 'With --all, only those of this scope')
    .option('--fresh', "Start over, instead of resuming the harness's goal")
    .option('--guidance <text>', 'What the agent should do differently');
  examples(command, {
    'sluice retry acme/api#12 --guidance "Keep the old endpoint working"': 'Answer what the agent was blocked on',
    'sluice retry --all': 'Queue every parked issue again',
  });
  command.action((named: string[], { all = false, scope, fresh, guidance }: RetryFlags) => {
    if (all === named.length > 0) throw new Failure('Either name the issues to retry, or pass --all.', EXIT.usage);
    if (scope !== undefined && !all) throw new Failure('--scope goes with --all.', EXIT.usage);
    const options = optionsOf(command);
    return withWorker(options, async (worker) => {
      const names = all ? await parkedIssues(worker.client, scope) : named;
      if (names.length === 0) say('No issue is parked.');
      await actOnIssues(options, worker, names, (issues) => worker.client('retry', { issues, fresh, guidance }));
    });
  });
}

async function parkedIssues(client: Client, scope: string | undefined): Promise<string[]> {
  const lists = await Promise.all(PARKED.map((state) => allIssues(client, { scope, state })));
  return lists.flat().map(({ id }) => `id:${id}`);
}
