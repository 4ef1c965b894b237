// What Linux tells about a job's processes. Each is given as its folder in a /proc, and may end at any moment.
import { readdirSync, readFileSync, readlinkSync, type Stats, statfsSync, statSync } from 'node:fs';
import { attempt } from '../../system/attempt.ts';
import type { Limits, Resource } from './rules.ts';

const TMPFS = 0x01_02_19_94;
const PAGE_BYTES = 65_536;

/** For both versions of cgroups: where a limit stands, and where the kernel counts the times that it enforced it. */
const CGROUP_FILES = [
  ['memory', 'memory.max', 'memory.events'],
  ['memory', 'memory/memory.limit_in_bytes', 'memory/memory.oom_control'],
  ['processes', 'pids.max', 'pids.events'],
  ['processes', 'pids/pids.max', 'pids/pids.events'],
] as const;
const ENFORCED = { memory: /^oom_kill [1-9]/m, processes: /^max [1-9]/m };

const read = (path: string): string => attempt(() => readFileSync(path, 'utf8')) ?? '';
const list = (folder: string): string[] => attempt(() => readdirSync(folder)) ?? [];

function total(tables: string[], ...fields: string[]): number {
  const lines = tables.join('').matchAll(new RegExp(`^(?:${fields.join('|')}):\\s+(\\d+)`, 'gm'));
  return [...lines].reduce((sum, [, value]) => sum + Number(value), 0);
}

/** From the sandbox's own /proc, so that the cost does not grow with the rest of the machine. */
export const processesUnder = (init: number): string[] =>
  list(`/proc/${init}/root/proc`)
    .filter(Number)
    .map((pid) => `/proc/${init}/root/proc/${pid}`);

export function useOf(processes: string[], limits: Limits): Pick<Limits, 'memory' | 'processes'> {
  const statuses = processes.map((folder) => read(`${folder}/status`));
  const inTmpfs = tmpfsBytes(processes);
  // Shared memory is mostly files of a tmpfs.
  const memory = (own: number, shared: number): number => own * 1024 + Math.max(shared * 1024, inTmpfs);
  const use = {
    memory: memory(total(statuses, 'RssAnon', 'VmSwap'), total(statuses, 'RssShmem')),
    processes: total(statuses, 'Threads'),
  };
  if (use.memory <= limits.memory) return use;
  // That counted a page once for each process that shares it. The exact figure is slower to get.
  const exact = (): number => {
    const tables = processes.map((folder) => read(`${folder}/smaps_rollup`));
    return memory(total(tables, 'Pss_Anon', 'SwapPss'), total(tables, 'Pss_Shmem'));
  };
  // Twice, since a process that starts or ends during one reading has its pages counted again.
  return { ...use, memory: Math.min(exact(), exact()) };
}

/** In the tmpfs mounts that the machine itself lacks: the sandbox's, and any that the job made in a namespace. */
function tmpfsBytes(processes: string[]): number {
  const namespaceOf = (folder: string): string | undefined => attempt(() => readlinkSync(`${folder}/ns/mnt`));
  const namespaces = new Map(processes.map((folder) => [namespaceOf(folder), folder]));
  const counted = new Set(tmpfsMounts('/proc/self').keys());
  let bytes = 0;
  for (const [device, path] of [...namespaces.values()].flatMap((folder) => [...tmpfsMounts(folder)])) {
    const stats = counted.has(device) ? undefined : attempt(() => statfsSync(path));
    if (stats?.type !== TMPFS) continue;
    counted.add(device);
    bytes += (stats.blocks - stats.bfree) * stats.bsize;
  }
  return bytes;
}

/** A path to each, by its device. */
function tmpfsMounts(folder: string): Map<string | undefined, string> {
  const rows = read(`${folder}/mountinfo`)
    .split('\n')
    .filter((line) => line.includes(' - tmpfs '))
    .map((line) => line.split(' '));
  const unescape = (path: string): string =>
    path.replaceAll(/\\(\d{3})/g, (_, code: string) => String.fromCodePoint(Number.parseInt(code, 8)));
  return new Map(rows.map(([, , device, , place = '']) => [device, `${folder}/root${unescape(place)}`]));
}

/** Files that are deleted, and keep their space for as long as they are open. */
export const deletedFiles = (processes: string[]): Stats[] =>
  processes
    .flatMap((folder) => list(`${folder}/fd`).flatMap((fd) => attempt(() => statSync(`${folder}/fd/${fd}`)) ?? []))
    .filter((stats) => stats.isFile() && stats.nlink === 0);

/** In a container the kernel is quicker than any watch: it kills a process, or refuses a new one, and counts that. */
export function enforcedByKernel(init: number, limits: Limits): Resource | undefined {
  const cgroup = (file: string): string => read(`/proc/${init}/root/sys/fs/cgroup/${file}`);
  // An engine that cannot set limits shows a cgroup that is not the container's alone.
  const isOurs = (bound: Resource, file: string): boolean =>
    Math.abs(Number(cgroup(file)) - limits[bound]) < (bound === 'memory' ? PAGE_BYTES : 1);
  return CGROUP_FILES.find(
    ([bound, limit, events]) => ENFORCED[bound].test(cgroup(events)) && isOurs(bound, limit),
  )?.[0];
}
