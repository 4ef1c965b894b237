// Whether this machine can run the scopes' jobs.
import { existsSync } from 'node:fs';
import { access, constants, mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Config, ScopeSettings } from '../../../src/protocol/settings.ts';
import { harnessesOf } from '../../../src/protocol/stages.ts';
import type { Requirement } from '../../daemon/harnesses.ts';
import { runProbe } from '../../daemon/spawn.ts';
import { installedHarnesses } from '../../harness/provision.ts';
import { freeBytes } from '../../system/disk.ts';
import type { RunnerSettings } from '../../system/settings.ts';
import { removeFolder } from '../../workspace/remove.ts';
import { tokensIn } from '../config/credentials.ts';
import { failed, type Finding, ok, warning } from './finding.ts';

const GIB = 2 ** 30;

export interface Machine {
  settings: RunnerSettings;
  /** Stands in for the state folder, in which nothing is to be made. */
  scratch: string;
  /** Values that a job's process must not inherit. */
  withheld: string[];
}

export async function withMachine<Result>(
  settings: RunnerSettings,
  config: Config | null,
  body: (machine: Machine) => Promise<Result>,
): Promise<Result> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'sluice-doctor-')));
  const withheld = Object.values(tokensIn(process.env, config?.hosts));
  return body({ settings, scratch, withheld }).finally(() => removeFolder(scratch));
}

export async function checkAgents(
  { settings, scratch, withheld }: Machine,
  scopes: ScopeSettings[],
): Promise<Finding[]> {
  const order = { kind: 'probe', settings, stateDir: scratch } as const;
  const sandbox = await runProbe({ ...order, harness: null, mode: 'auto' }, withheld);
  if (!sandbox.ready)
    return [failed('sandbox', sandbox.problem), warning('harness', 'Not checked, since it runs in the sandbox.')];
  const confinement =
    settings.sandbox === 'none'
      ? warning('sandbox', 'none: an agent can do all that you can. To confine it, use --sandbox host or container.')
      : ok('sandbox', settings.sandbox);

  const required = requirementsOf(scopes);
  const wanted: Requirement[] =
    required.length > 0 ? required : installedHarnesses(settings).map((harness) => ({ harness, mode: 'auto' }));
  const harnesses = await Promise.all(
    wanted.map(async (requirement) => {
      const reply = await runProbe({ ...order, ...requirement }, withheld);
      const fault = required.length > 0 ? failed : warning;
      const name = `harness ${requirement.harness}`;
      return reply.ready ? ok(name, reply.note) : fault(name, reply.problem);
    }),
  );
  if (required.length === 0 && !harnesses.some(({ result }) => result === 'ok'))
    harnesses.push(failed('harness', 'None can run. Install Claude Code or Codex and log in, or set agent_command.'));
  return [confinement, ...harnesses];
}

function requirementsOf(scopes: ScopeSettings[]): Requirement[] {
  const all = scopes.flatMap((scope) => harnessesOf(scope).map((harness) => ({ harness, mode: scope.director_mode })));
  return [...new Map(all.map((each) => [`${each.harness} ${each.mode}`, each])).values()];
}

export async function checkDisk(stateDir: string): Promise<Finding[]> {
  let folder = stateDir;
  while (!existsSync(folder)) folder = dirname(folder);
  try {
    await access(`${folder}/`, constants.W_OK);
  } catch {
    return [failed('disk', `${folder} is not a folder that you can write to. Choose another with --state-dir.`)];
  }
  const bytes = freeBytes(folder);
  const free = `${(bytes / GIB).toFixed(1)} GiB free for ${stateDir}`;
  return [bytes < GIB ? failed('disk', `Only ${free}. Make room, or use --state-dir.`) : ok('disk', free)];
}
