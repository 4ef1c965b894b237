import type { Command } from 'commander';
import * as z from 'zod';
import { millis, PositiveDuration } from '../../../src/protocol/duration.ts';
import type { Config, RunOptions, ScopeSettings } from '../../../src/protocol/settings.ts';
import { addFlags } from '../config/flags.ts';
import { addConfigFlags, addRunnerFlags, resolveConfig, resolveRunner, type Sources } from '../config/resolve.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import type { RunnerSettings } from '../../system/settings.ts';
import type { Bounds } from './decisions.ts';

const USUAL_LIMIT = 50;
export const USUAL_POLL = '30s';

export const RunFlags = z.object({
  timeout: PositiveDuration.optional().describe('Cancel running work and end after this long, such as 8h'),
  dry_run: z.boolean().optional().describe('Show what would be dispatched, and change nothing'),
  force: z.boolean().optional().describe("Ignore another tool's reservation"),
});

export const DrainFlags = RunFlags.extend({
  limit: z.int().positive().optional().describe(`The most issues to start per repository (default: ${USUAL_LIMIT})`),
  max_cycles: z.int().positive().optional().describe('Let running work finish and end after this many refreshes'),
  watch: z.boolean().optional().describe('Go on until stopped, with no default limit'),
});

export function addWorkFlags(command: Command, own: z.ZodObject): void {
  addFlags(command, own);
  addConfigFlags(command);
  addRunnerFlags(command);
  const every = command.options.find((option) => option.long === '--every');
  if (every) every.description = every.description.replace(/default: \w+/, `default: ${USUAL_POLL}`);
}

/** All that `drain` or `run` was asked to do. */
export interface Plan {
  name: string;
  scope: ScopeSettings;
  /** Holds this scope alone. */
  config: Config;
  runner: RunnerSettings;
  run: RunOptions;
  bounds: Bounds;
}

export function planOf(
  sources: Sources,
  name: string,
  flags: z.infer<typeof DrainFlags>,
  only: RunOptions['only'] = null,
): Plan {
  const { watch = false, force = false, dry_run: dryRun = false } = flags;
  const config = resolveConfig(sources, [name], { every: USUAL_POLL });
  const scope = config.scopes[name];
  if (!scope) throw new Failure(`"${name}" cannot be the name of a scope.`, EXIT.usage);
  const runner = resolveRunner(sources);
  const lacking = scope.tags.filter((tag) => !runner.tag.includes(tag)).join(',');
  if (lacking && !dryRun) {
    throw new Failure(
      `Scope ${name} needs tags that this machine lacks. If it fits, pass --tag ${lacking}`,
      EXIT.usage,
    );
  }
  return {
    name,
    scope,
    config,
    runner,
    run: { limit: flags.limit ?? (watch || only ? null : USUAL_LIMIT), force, dryRun, only },
    bounds: {
      watch,
      maxCycles: flags.max_cycles ?? Infinity,
      timeoutMs: flags.timeout ? millis(flags.timeout) : Infinity,
    },
  };
}
