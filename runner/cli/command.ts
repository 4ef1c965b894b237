import type { Command, OptionValues } from 'commander';

/** A command's flags, with those that every command takes. */
export interface Options extends OptionValues {
  config?: string;
  stateDir?: string;
  json?: boolean;
}

export const ISSUE_FORMS = '12, owner/name#12 or a web address';

export const optionsOf = (command: Command): Options => command.optsWithGlobals<Options>();

/** Ends the command's help with command lines and what each does. */
export function examples(command: Command, lines: Record<string, string>): void {
  const shown = Object.entries(lines).map(([line, meaning]) => `  # ${meaning}\n  ${line}`);
  command.addHelpText('after', `\nExamples:\n${shown.join('\n\n')}`);
}
