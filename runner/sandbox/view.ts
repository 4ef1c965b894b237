// What a job in the `host` sandbox sees of the machine's files. It is an allow-list: all else is hidden.
import { readdirSync, statSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { attempt } from '../system/attempt.ts';
import { inbox } from './cleanup.ts';
import { CERTIFICATES } from './environment.ts';
import { findProgram, granted, isWithin, real } from './paths.ts';
import type { SandboxOptions } from './sandbox.ts';
import { systemPaths } from './system-paths.ts';
import { privateIn, programPaths, toolchainPaths } from './toolchains.ts';

const READ_BY_OTHERS = 0o004;

/** Where one path lies in another, the inner one counts. */
export interface View {
  /** As programs name them, which may be through links. */
  readable: string[];
  writable: string[];
  /** Exceptions within what is readable. */
  hidden: string[];
}

/** The part of the view that is the same for every job. */
type MachineView = Omit<View, 'writable'>;

function surveyMachine(): MachineView {
  const [system, toolchains] = [systemPaths(), toolchainPaths()];
  const configuration = system.filter((path) => path.includes('/etc/'));
  return {
    readable: [...system, ...toolchains],
    hidden: [...real(configuration.flatMap(privateAmong)), ...privateIn(toolchains)],
  };
}

let surveyed: MachineView | undefined;

/** Surveys the machine once for all of this process's sandboxes. That takes as long as a small clone. */
export function surveyAhead(): void {
  surveyed = surveyMachine();
}

export function viewOf(options: SandboxOptions, env: Record<string, string>): View {
  const { folders, needs, stateDir, cleanupRecords } = options;
  const certificates = Object.entries(env).flatMap(([name, path]) => (CERTIFICATES.test(name) ? [path] : []));
  const [machine, programs, given] = [surveyed ?? surveyMachine(), programPaths(needs.programs), granted(options)];
  const isGiven = (path: string): boolean => real(given).some((each) => isWithin(path, each));
  const readable = new Set([...machine.readable, ...programs, ...certificates, ...given, inbox(cleanupRecords)]);
  const hidden = [...machine.hidden, ...privateIn(programs)].filter((path) => !isGiven(path));
  return {
    readable: [...readable].filter(isAbsolute),
    writable: [folders.repo, folders.home, folders.tmp],
    hidden: [...new Set([...real([stateDir]), ...hidden])],
  };
}

/** What other users may not read, such as a key that was put among the certificates. */
function privateAmong(path: string): string[] {
  const stats = attempt(() => statSync(path));
  if (!stats) return [];
  if (!(stats.mode & READ_BY_OTHERS)) return [path];
  const entries = stats.isDirectory() ? readdirSync(path, { withFileTypes: true }) : [];
  return entries.filter((entry) => !entry.isSymbolicLink()).flatMap(({ name }) => privateAmong(join(path, name)));
}

/** The kernel does not say what it hid, but a command that fails for it usually names the path or the program. */
export function hiddenPaths(stderr: string, { readable, writable, hidden }: View): string[] {
  const shown = real([...readable, ...writable, '/proc', '/dev']);
  const innermost = (path: string, folders: string[]): number =>
    Math.max(0, ...folders.filter((folder) => isWithin(path, folder)).map((folder) => folder.length));
  const programs = [...stderr.matchAll(/([\w.+-]+): (?:command )?not found/g)].flatMap(
    ([, name = '']) => findProgram(name) ?? [],
  );
  return real([...(stderr.match(/(?<![\w.])\/[\w.@+/-]+/g) ?? []), ...programs])
    .filter((path) => innermost(path, shown) <= innermost(path, hidden))
    .filter((path) => !shown.some((each) => isWithin(each, path)))
    .map((path) => `The sandbox hides ${path}. Allow it with --allow-read ${path}`);
}
