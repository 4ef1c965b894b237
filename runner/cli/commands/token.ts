import type { Command } from 'commander';
import { ScopeName } from '../../../src/protocol/settings.ts';
import { check } from '../../system/validate.ts';
import { examples, optionsOf } from '../command.ts';
import { present, say } from '../terminal/output.ts';
import { table } from '../terminal/table.ts';
import { printableLine, localTime } from '../terminal/text.ts';
import { withWorker } from '../worker.ts';

const CREATE = { 'SLUICE_RUNNER_TOKEN=$(sluice token create laptop)': 'Make a token for a runner' };
const LIST = { 'sluice token list': 'See which runners may call' };
const REVOKE = { 'sluice token revoke laptop': 'Shut a runner out' };

const checkedName = (name: string): string => check(ScopeName, name, () => `"${name}" cannot name a token`);

export function define(command: Command): void {
  examples(command, { ...CREATE, ...LIST, ...REVOKE });
  defineCreate(command.command('create').description('Make a runner token, and print it alone on stdout'));
  defineList(command.command('list').description('List the names of the runner tokens'));
  defineRevoke(command.command('revoke').description('Make a runner token stop working'));
}

function defineCreate(command: Command): void {
  examples(command, CREATE);
  command
    .argument('<name>', "The runner's name", checkedName)
    .option('--replace', 'Revoke an earlier token of this name')
    .action((name: string, { replace }: { replace?: boolean }) => {
      const options = optionsOf(command);
      return withWorker(
        options,
        async ({ client }) => {
          const { token } = await client('createToken', { name, replace });
          await present(options, { name, token }, () => [printableLine(token)]);
          say('Give it to the runner as SLUICE_RUNNER_TOKEN. It is not shown again.');
        },
        { create: true },
      );
    });
}

function defineList(command: Command): void {
  examples(command, LIST);
  command.action(() => {
    const options = optionsOf(command);
    return withWorker(options, async ({ client }) => {
      const { tokens } = await client('tokens', {});
      if (tokens.length === 0) say('There are no runner tokens. To make one: sluice token create NAME');
      await present(options, { tokens }, (screen) =>
        table(
          tokens,
          [
            { title: 'NAME', cell: (token) => token.name },
            { title: 'CREATED', cell: (token) => localTime(token.createdAt) },
          ],
          screen,
        ),
      );
    });
  });
}

function defineRevoke(command: Command): void {
  examples(command, REVOKE);
  command.argument('<name>', "The token's name", checkedName).action((name: string) => {
    const options = optionsOf(command);
    return withWorker(options, async ({ client }) => {
      await client('revokeToken', { name });
      await present(options, { name }, () => [`Revoked ${name}.`]);
    });
  });
}
