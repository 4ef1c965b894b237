// What the commands that act on a scope, or on issues, have in common.
import type { Command } from 'commander';
import type { Output } from '../../src/protocol/endpoints.ts';
import { messageOf } from '../../src/protocol/text.ts';
import type { Client } from '../system/client.ts';
import { EXIT, Failure } from '../system/failure.ts';
import { type Options, optionsOf } from './command.ts';
import { exitCodeFor } from './errors.ts';
import { present, say } from './terminal/output.ts';
import { type Column, table } from './terminal/table.ts';
import { printableLine } from './terminal/text.ts';
import { ISSUE_COLUMNS } from './terminal/views.ts';
import { withWorker, type Worker } from './worker.ts';

const ISSUES_PER_CALL = 10;

export function actOnScope(command: Command, operation: 'kick' | 'stop' | 'resume', outcome: string): void {
  command.argument('[scope]', 'The scope, if the Worker has several').action((asked: string | undefined) => {
    const options = optionsOf(command);
    return withWorker(options, async ({ client, passive }) => {
      const name = asked ?? (await onlyScope(client));
      await client(operation, { name });
      if (passive) say('No drain or server is running, so only the ledger was changed.');
      await present(options, { scope: name }, () => [printableLine(`Scope ${name} ${outcome}.`)]);
    });
  });
}

async function onlyScope(client: Client): Promise<string> {
  const names = (await client('status', {})).scopes.map(({ name }) => name);
  const [only, ...others] = names;
  if (only === undefined) throw new Failure('The Worker has no scopes. Send it some with `sluice apply`.');
  if (others.length > 0) throw new Failure(`There are several scopes. Name one: ${names.join(', ')}.`, EXIT.usage);
  return only;
}

type Acted = Output<'retry'>['issues'];

/** Acts on the issues a few at a time. If a call fails, what the earlier ones did is still shown. */
export async function actOnIssues(
  options: Options,
  { passive }: Worker,
  names: string[],
  act: (issues: string[]) => Promise<{ issues: Acted }>,
): Promise<void> {
  const issues: Acted = [];
  try {
    for (let at = 0; at < names.length; at += ISSUES_PER_CALL) {
      issues.push(...(await act(names.slice(at, at + ISSUES_PER_CALL))).issues);
    }
  } catch (error) {
    if (issues.length === 0) throw error;
    say(`error: ${messageOf(error)}\nOnly the first ${issues.length} of ${names.length} issues were handled.`);
    process.exitCode = exitCodeFor(error);
  }
  if (passive && issues.some(({ changed }) => changed))
    say('Nothing is running now. Work goes on at the next `sluice drain` or `sluice serve`.');
  const { name, state, reason } = ISSUE_COLUMNS;
  const result: Column<Acted[number]> = { title: 'RESULT', cell: ({ changed }) => (changed ? 'changed' : 'unchanged') };
  await present(options, { issues }, (screen) => table(issues, [name, result, state, reason], screen));
}
