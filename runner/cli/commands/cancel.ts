import type { Command } from 'commander';
import { actOnIssues } from '../act.ts';
import { examples, ISSUE_FORMS, optionsOf } from '../command.ts';
import { withWorker } from '../worker.ts';

export function define(command: Command): void {
  command.argument('<issues...>', ISSUE_FORMS);
  examples(command, { 'sluice cancel acme/api#12': 'End its agent now. It stays parked until `sluice retry`' });
  command.action((names: string[]) => {
    const options = optionsOf(command);
    return withWorker(options, (worker) =>
      actOnIssues(options, worker, names, (issues) => worker.client('cancel', { issues })),
    );
  });
}
