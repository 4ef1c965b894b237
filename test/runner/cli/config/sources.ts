import { Command } from 'commander';
import { expect } from 'vitest';
import { parseConfigFile } from '../../../../runner/cli/config/file.ts';
import { addConfigFlags, addRunnerFlags, flagsIn, type Sources } from '../../../../runner/cli/config/resolve.ts';

/** The sources of a command run with this sluice.toml and these flags, in a folder with this git origin. */
export function sources(toml: string, args: string[] = [], origin: string | null = null): Sources {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  addConfigFlags(command);
  addRunnerFlags(command);
  const flags = flagsIn(command.parse(args, { from: 'user' }).opts());
  return { file: parseConfigFile('sluice.toml', Buffer.from(toml)), flags, origin };
}

export const usage = (message: string) =>
  expect.objectContaining({ exitCode: 2, message: expect.stringContaining(message) });
