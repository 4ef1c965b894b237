import type { Command } from 'commander';
import { examples, ISSUE_FORMS, optionsOf } from '../command.ts';
import { present } from '../terminal/output.ts';
import { historyLines } from '../terminal/history.ts';
import { withWorker } from '../worker.ts';

export function define(command: Command): void {
  command.argument('<issue>', ISSUE_FORMS);
  examples(command, {
    'sluice show acme/api#12': 'Why the issue is where it is: its verdicts, jobs and history',
    "sluice show 12 --json | jq '.jobs[].record'": "Each job's harness record",
  });
  command.action((issue: string) => {
    const options = optionsOf(command);
    return withWorker(options, async ({ client }) => {
      const history = await client('story', { issue });
      await present(options, history, (screen) => historyLines(history, screen));
    });
  });
}
