import { type Command, Option } from 'commander';
import { examples, optionsOf } from '../command.ts';

interface McpFlags {
  readOnly?: boolean;
  allowApprove?: boolean;
  showUnvettedTitles?: boolean;
}

export function define(command: Command): void {
  const approval = "Let the client approve strangers' issues and changes to protected paths";
  command
    .description(
      `${command.summary()}, over the Model Context Protocol on stdin and stdout. By default the client cannot approve, and sees an issue's title only once it has passed the trust gate.`,
    )
    .option('--read-only', 'Offer only the tools that read')
    .addOption(new Option('--allow-approve', approval).conflicts('readOnly'))
    .option('--show-unvetted-titles', 'Show titles that have not passed the trust gate, marked as such');
  examples(command, {
    'sluice mcp': "The command to put in an MCP client's settings",
    'sluice mcp --read-only': 'For an agent that only reports on the backlog',
  });
  command.action(async ({ readOnly = false, allowApprove = false, showUnvettedTitles = false }: McpFlags) => {
    const { serveMcp } = await import('../mcp/server.ts');
    serveMcp(optionsOf(command), { readOnly, approve: allowApprove, unvettedTitles: showUnvettedTitles });
  });
}
