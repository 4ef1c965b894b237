import type { Command } from 'commander';
import { actOnIssues } from '../act.ts';
import { examples, ISSUE_FORMS, optionsOf } from '../command.ts';
import { withWorker } from '../worker.ts';

export function define(command: Command): void {
  command.argument('<issues...>', ISSUE_FORMS);
  examples(command, {
    'sluice approve acme/api#12': 'Let an agent work on the text as it stands now, so read it first',
  });
  command.action((names: string[]) => {
    const options = optionsOf(command);
    return withWorker(options, (worker) =>
      actOnIssues(options, worker, names, (issues) => worker.client('approve', { issues })),
    );
  });
}
