// A sandbox's processes, seen from outside it, where the job can neither stop the watch nor feed it figures.
import { execa } from 'execa';
import type { Stats } from 'node:fs';
import { familyOf, identify, type Identity, isAlive, signalAll } from '../../system/processes.ts';
import type { SandboxLauncher } from '../launcher.ts';
import { deletedFiles, enforcedByKernel, processesUnder, useOf } from './proc.ts';
import type { Limits, Resource } from './rules.ts';

const RESOURCES = ['processes', 'memory'] as const;

export interface Members {
  /** The limit that they are past, as far as that can be told without measuring the job's folders. */
  passed(limits: Limits): Promise<Resource | undefined>;
  deletedFiles(): Promise<Stats[]>;
  /** Gives the function that lets them go on. */
  pause(): Promise<() => void>;
  kill(): Promise<void>;
}

const firstPassed = (use: Partial<Limits>, limits: Limits): Resource | undefined =>
  RESOURCES.find((resource) => (use[resource] ?? 0) > limits[resource]);

function pause(members: Identity[]): () => void {
  signalAll(members, 'SIGSTOP');
  return () => signalAll(members, 'SIGCONT');
}

/** `launched` is the process of the launcher's command. */
export function membersOf({ findInit, container }: SandboxLauncher, launched: Identity): Members {
  return findInit ? inNamespace(() => findInit(launched), container !== undefined) : descendantsOf(launched);
}

/** A PID namespace holds all of them, and ends with its first. */
function inNamespace(findInit: () => Promise<number | undefined>, hasCgroup: boolean): Members {
  let found: Promise<Identity | undefined> | undefined;
  /** Empty once it has ended. */
  async function init(): Promise<Identity[]> {
    const first = await (found ??= findInit().then((pid) => (pid ? identify(pid) : undefined)));
    return first && isAlive(first) ? [first] : [];
  }
  return {
    async passed(limits) {
      const [first] = await init();
      if (!first) return undefined;
      const processes = processesUnder(first.pid);
      if (processes.length > limits.processes) return 'processes';
      return (
        firstPassed(useOf(processes, limits), limits) ?? (hasCgroup ? enforcedByKernel(first.pid, limits) : undefined)
      );
    },
    deletedFiles: async () => deletedFiles((await init()).flatMap(({ pid }) => processesUnder(pid))),
    pause: async () => pause(familyOf(await init())),
    kill: async () => signalAll(await init(), 'SIGKILL'),
  };
}

/** One that leaves its parent and its process group before it is first seen is missed. */
function descendantsOf(supervisor: Identity): Members {
  let known: Identity[] = [];
  const all = (): Identity[] => (known = familyOf([supervisor, ...known]).filter(({ pid }) => pid !== supervisor.pid));
  const inProc = (): string[] => all().map(({ pid }) => `/proc/${pid}`);
  return {
    passed: async (limits) =>
      firstPassed(process.platform === 'linux' ? useOf(inProc(), limits) : await askPs(all()), limits),
    deletedFiles: async () => deletedFiles(inProc()),
    pause: async () => pause(all()),
    kill: async () => signalAll(all(), 'SIGKILL'),
  };
}

async function askPs(members: Identity[]): Promise<Partial<Limits>> {
  if (members.length === 0) return {};
  const pids = members.map(({ pid }) => pid).join(',');
  const { stdout } = await execa('/bin/ps', ['-o', 'rss=', '-p', pids], { reject: false });
  return { processes: members.length, memory: stdout.split('\n').reduce((sum, kib) => sum + Number(kib) * 1024, 0) };
}
