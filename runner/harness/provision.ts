// What this machine has for each harness, and what a job's sandbox must be given of it.
import { lstat, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { HarnessName } from '../../src/protocol/vocabulary.ts';
import type { Gateway } from '../gateway/gateway.ts';
import { findProgram } from '../sandbox/paths.ts';
import type { Folders, Needs } from '../sandbox/sandbox.ts';
import type { RunnerSettings } from '../system/settings.ts';
import { programOf } from './command/program.ts';
import { hostsOf } from './login.ts';
import { loginOf, secretsSeen } from './logins.ts';

/** Local providers take placeholders such as `none` or `ollama`. As secrets they would match ordinary text. */
const SHORTEST_SECRET = 12;

const isCustom = (harness: HarnessName): boolean => harness === 'command' || harness === 'acp';
const isOnPath = (program: string): boolean => findProgram(program) !== null;

export interface Provided extends Needs {
  /** The harness's settings that were put into the home, by their paths in it. */
  files: string[];
}

/** Its price table takes a while to load, which a harness that gets no key is spared. */
export async function gatewayFor(harness: HarnessName): Promise<Gateway | null> {
  return isCustom(harness) ? null : (await import('../gateway/gateway.ts')).Gateway.open();
}

/** Call it before the sandbox opens. */
export async function provision(
  harness: HarnessName,
  settings: RunnerSettings,
  folders: Folders,
  gateway: Gateway | null,
): Promise<Provided> {
  const { files, hosts: direct } = loginOf(harness, gateway);
  const hosts = [...direct, ...hostsOf([gateway?.url])];
  for (const [path, content] of Object.entries(files)) await seed(folders.home, path, content);
  const own = isCustom(harness) ? programOf(settings.agent_command) : harness;
  const programs = [own, programOf(settings.triage_command)].filter((program) => program !== null);
  return { hosts: [...new Set(hosts)], programs: programs.filter(isOnPath), files: Object.keys(files) };
}

/** Values to redact from logs and to refuse in diffs. */
export function harnessSecrets(): string[] {
  for (const harness of HarnessName.options) loginOf(harness);
  return [...secretsSeen].filter((secret) => secret.length >= SHORTEST_SECRET);
}

/** In a container the programs come from the image, so only a probe can tell. */
export function installedHarnesses(settings: RunnerSettings): HarnessName[] {
  return HarnessName.options.filter((harness) =>
    isCustom(harness) ? settings.agent_command !== undefined : settings.sandbox === 'container' || isOnPath(harness),
  );
}

/** The home of a resumed job has been the agent's, so no link in it is followed. */
async function seed(home: string, path: string, content: string): Promise<void> {
  await mkdir(home, { recursive: true });
  let folder = home;
  for (const name of path.split('/').slice(0, -1)) {
    folder = join(folder, name);
    const found = await lstat(folder).catch(() => null);
    if (found?.isDirectory()) continue;
    await rm(folder, { force: true });
    await mkdir(folder);
  }
  await rm(join(home, path), { force: true, recursive: true });
  await writeFile(join(home, path), content, { flag: 'wx' });
}
