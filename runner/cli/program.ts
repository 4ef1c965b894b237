import { Command, CommanderError } from 'commander';
import { VERSION } from '../system/assets.ts';
import { EXIT } from '../system/failure.ts';
import { alignProxyVariables } from '../system/proxy-variables.ts';
import { CATALOG } from './catalog.ts';
import { examples } from './command.ts';
import { printable } from '../../src/protocol/display.ts';

export const EXIT_MEANINGS: Record<(typeof EXIT)[keyof typeof EXIT], string> = {
  [EXIT.ok]: 'Success',
  [EXIT.couldNotRun]: 'Could not run',
  [EXIT.usage]: 'Bad usage, config or an untrusted owner',
  [EXIT.parked]: 'Drained with issues parked',
  [EXIT.workLeft]: 'Stopped at a bound with work left',
};

/** The `sluice` command. Only the commands for which `wanted` is true are loaded and get their flags. */
export async function buildProgram(wanted: (name: string) => boolean): Promise<Command> {
  const program = new Command('sluice')
    .description('Drains issue backlogs with coding agents.')
    .version(VERSION, '-V, --version', 'Print the version')
    .option('--config <file>', 'The settings, where a command needs them (default: sluice.toml)')
    .option('--state-dir <folder>', "The ledger and workspaces (default: SLUICE_STATE_DIR, else the platform's)")
    .option('--json', 'Print one JSON document on stdout')
    .helpOption('-h, --help', 'Show this help')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (message, write) => write(printable(message)) })
    .hook('preAction', alignProxyVariables)
    .exitOverride();
  for (const [group, entries] of Object.entries(CATALOG)) {
    program.commandsGroup(`${group}:`);
    for (const { name, summary, load } of entries) {
      const command = program.command(name).summary(summary).description(`${summary}.`);
      if (wanted(name)) (await load()).define(command);
    }
  }
  program.helpCommand('help [command]', "Show a command's flags and examples");
  examples(program, {
    'sluice drain --dry-run': "See what would be done in this folder's repository",
    'sluice drain': 'Turn its issues labelled headless into pull requests',
  });
  const codes = Object.entries(EXIT_MEANINGS).map(([code, meaning]) => `  ${code}  ${meaning}`);
  return program.addHelpText('after', ['\nExit codes:', ...codes].join('\n'));
}

export async function run(args: string[]): Promise<void> {
  try {
    const program = await buildProgram((name) => args.includes(name));
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    // Commander has printed its help or its complaint.
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    else (await import('./errors.ts')).report(error);
  }
}
