// Lays the flags over the file, and chooses the scope.
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { type Command, Option, type OptionValues } from 'commander';
import { parseRepoAddress } from '../../../src/protocol/address.ts';
import { hostsOf, sharedTokenProblem } from '../../../src/protocol/hosts.ts';
import { Config, ScopeSettings } from '../../../src/protocol/settings.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { RunnerSettings } from '../../system/settings.ts';
import { check, inFile, inFlag } from '../../system/validate.ts';
import { type ConfigFile, readConfigFile } from './file.ts';
import { addFlags, givenFlags } from './flags.ts';
import { suggestion } from '../../system/setting-names.ts';
import { distinctRepos, gitOrigin } from './repos.ts';
import { overlay, type Table } from '../../system/schema-shape.ts';

export const AD_HOC_SCOPE = 'default';

const SCOPE_HEADING = 'Scope settings (each is also a key in sluice.toml):';
const SharedSettings = Config.omit({ scopes: true });

/** Everywhere that a setting can come from. */
export interface Sources {
  file: ConfigFile;
  flags: { shared: Table; scope: Table; runner: Table };
  /** The git origin of the current folder. */
  origin: string | null;
}

export function addConfigFlags(command: Command): void {
  addFlags(command, ScopeSettings, SCOPE_HEADING);
  command.addOption(new Option('--no-triage', 'Label no issues, whatever sluice.toml says').helpGroup(SCOPE_HEADING));
  addFlags(command, SharedSettings, 'Trust, hosts and prices:');
}

export function addRunnerFlags(command: Command): void {
  addFlags(command, RunnerSettings, 'This machine (each is also a key under [runner]):');
}

export async function readSources(options: OptionValues & { config?: string }): Promise<Sources> {
  const [file, origin] = await Promise.all([readConfigFile(options.config), gitOrigin()]);
  return { file, flags: flagsIn(options), origin };
}

export const flagsIn = (options: OptionValues): Sources['flags'] => ({
  shared: givenFlags(SharedSettings, options),
  scope: givenFlags(ScopeSettings, options),
  runner: givenFlags(RunnerSettings, options),
});

export const scopeNames = ({ file }: Sources): string[] => Object.keys(file.settings.scopes ?? {});

/** The file's scopes or, if it has none, the one that the flags and the git origin make. */
export const everyScope = (sources: Sources): string[] =>
  scopeNames(sources).length > 0 && !sources.flags.scope.repos ? scopeNames(sources) : [chooseScope(sources)];

export function chooseScope(sources: Sources, asked?: string): string {
  const names = scopeNames(sources);
  const { path } = sources.file;
  if (asked === undefined) {
    const [only = AD_HOC_SCOPE, ...others] = names;
    if (others.length === 0) return only;
    if (sources.flags.scope.repos) return AD_HOC_SCOPE;
    throw new Failure(`${path} has several scopes. Name one: ${names.join(', ')}.`, EXIT.usage);
  }
  if (names.includes(asked) || (names.length === 0 && asked === AD_HOC_SCOPE)) return asked;
  const known = names.length > 0 ? ` ${path} has: ${names.join(', ')}.` : '';
  const hint = parseRepoAddress(asked) ? ' To name a repository, use --repo.' : suggestion(asked, names);
  throw new Failure(`There is no scope "${asked}".${known}${hint}`, EXIT.usage);
}

/** The Worker's config with only the named scopes. `defaults` stand in for the schema's own. */
export function resolveConfig({ file, flags, origin }: Sources, names: string[], defaults: Table = {}): Config {
  const { runner: _runner, scopes: written = {}, ...shared } = file.settings;
  const scopes = names.map((name): [string, Table] => {
    const scope = overlay({ ...(origin && { repos: [origin] }), ...defaults, ...written[name] }, flags.scope);
    if (scope.repos) return [name, scope];
    throw new Failure(
      `No repository is named, and this folder has no git origin on a forge. Pass --repo owner/name, or set repos under [scopes.${name}] in ${file.path}.`,
      EXIT.usage,
    );
  });
  const config = check(Config, { ...overlay(shared, flags.shared), scopes: Object.fromEntries(scopes) }, (path) => {
    const [given, inner] = path[0] === 'scopes' ? [flags.scope, path.slice(2)] : [flags.shared, path];
    return String(inner[0]) in given ? inFlag(inner) : inFile(file.path, path);
  });
  for (const scope of Object.values(config.scopes)) scope.repos = distinctRepos(scope.repos);
  const problem = sharedTokenProblem(hostsOf(config));
  if (problem) throw new Failure(problem, EXIT.usage);
  return config;
}

export function resolveRunner({ file, flags }: Sources): RunnerSettings {
  const settings = check(RunnerSettings, { ...file.settings.runner, ...flags.runner }, inFlag);
  // Jobs run in other folders, so a path is made absolute where it was written.
  const base = flags.runner.allow_read ? '.' : dirname(file.path);
  const absolute = (path: string): string =>
    resolve(
      base,
      path.replace(/^~(?=\/|$)/, () => homedir()),
    );
  return { ...settings, allow_read: settings.allow_read.map(absolute) };
}
