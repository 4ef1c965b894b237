// When a job has taken too much of the machine, and how to say so.
import type { Bound } from '../../../src/protocol/result.ts';
import { RESERVE_BYTES } from '../../system/disk.ts';
import type { RunnerSettings } from '../../system/settings.ts';
import { bytesOf, formatSize, MIB } from '../../system/size.ts';

export type Resource = Extract<Bound, 'memory' | 'processes' | 'disk'>;
export type Limits = Record<Resource, number>;

export interface Excess {
  bound: Resource;
  message: string;
}

/** Less than this is not what fills a disk. */
export const NOTABLE_BYTES = 16 * MIB;
const SHARE_OF_SPARE = 4;

export const limitsOf = ({ memory, processes, disk }: RunnerSettings): Limits => ({
  memory: bytesOf(memory) || Infinity,
  processes,
  disk: bytesOf(disk) || Infinity,
});

export function excessOf(bound: Resource, limits: Limits): Excess {
  const limit = {
    memory: `${formatSize(limits.memory)} of memory`,
    processes: `${limits.processes} processes and threads`,
    disk: `${formatSize(limits.disk)} of files`,
  }[bound];
  return { bound, message: `The job was stopped for having more than ${limit}. Allow more with --${bound}` };
}

/**
 * What a job may hold of a disk that has `free` bytes left. It shrinks as the disk fills, so the largest job meets it
 * first, and no job needs to know about the others.
 */
export const shareOf = (free: number): number => SHARE_OF_SPARE * Math.max(0, free - RESERVE_BYTES);

/** The most that a job may take in one step, which leaves the watch several looks before the reserve is reached. */
export const largestAllocation = (free: number): number => Math.max(NOTABLE_BYTES, (free - RESERVE_BYTES) / 4);

export interface DiskUse {
  bytes: number;
  /** In files that it changed since it was last within its share. */
  recent: number;
}

/** A job whose share only shrank, because others wrote, is not to blame. */
export function judgeDisk({ bytes, recent }: DiskUse, free: number, limits: Limits): Excess | null {
  if (bytes > limits.disk) return excessOf('disk', limits);
  if (bytes <= shareOf(free) || recent < NOTABLE_BYTES) return null;
  return {
    bound: 'disk',
    message:
      `The job was stopped because the disk was filling up: it had ${formatSize(bytes)} of files, with ${formatSize(free)} left. ` +
      'Make room, or use another --state-dir',
  };
}
