import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { Config, ScopeName, ScopeSettings } from '../../../src/protocol/settings.ts';
import { messageOf } from '../../../src/protocol/text.ts';
import { PACKAGE_ROOT } from '../../system/assets.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { RunnerSettings } from '../../system/settings.ts';
import { check, inFile } from '../../system/validate.ts';

export const CONFIG_NAME = 'sluice.toml';
export const SCHEMA_FILE = join(PACKAGE_ROOT, 'sluice.schema.json');
/** Half of what a request may carry, which leaves room for the defaults. */
export const CONFIG_LIMIT = 512 * 1024;

/** What sluice.toml may hold. A scope may leave its repositories to `--repo` or the git origin. */
export const FileSettings = Config.extend({
  scopes: z
    .record(ScopeName, ScopeSettings.partial({ repos: true }))
    .default({})
    .describe(Config.shape.scopes.description ?? ''),
  runner: RunnerSettings.optional().describe('How this machine is exposed to agents'),
});

export interface ConfigFile {
  path: string;
  /** Valid, and as written: defaults come after the flags. */
  settings: z.input<typeof FileSettings>;
}

/** Reads the named file, or else sluice.toml in the current folder, which need not exist. */
export async function readConfigFile(named?: string): Promise<ConfigFile> {
  const path = named ?? CONFIG_NAME;
  if (named === undefined && !existsSync(path)) return { path, settings: {} };
  const bytes = await buffer(createReadStream(path, { end: CONFIG_LIMIT })).catch((error: unknown) => {
    throw new Failure(`Cannot read ${path}: ${messageOf(error)}`, EXIT.usage);
  });
  return parseConfigFile(path, bytes);
}

export function parseConfigFile(path: string, bytes: Uint8Array): ConfigFile {
  if (bytes.length > CONFIG_LIMIT) throw new Failure(`${path} is larger than ${CONFIG_LIMIT / 1024} KiB.`, EXIT.usage);
  const settings = parseToml(path, bytes);
  check(FileSettings, settings, (at) => inFile(path, at));
  return { path, settings };
}

function parseToml(path: string, bytes: Uint8Array): Record<string, unknown> {
  try {
    // A carriage return in a command of several lines would reach the shell as part of a word.
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes).replaceAll('\r\n', '\n'));
  } catch (error) {
    if (!(error instanceof TomlError)) throw new Failure(`${path} is not UTF-8 text. Save it as UTF-8.`, EXIT.usage);
    throw new Failure(`${path}:${error.line}:${error.column}: ${error.message.trimEnd()}`, EXIT.usage);
  }
}
