// A disk that fills up is often freed again soon, by another job's end. Finished work waits for that.
import { statfsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { MINUTE, SECOND } from '../../src/protocol/duration.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { MIB } from './size.ts';

/** What no job may take of the disk, so that the ledger and other jobs' results can always be written. */
export const RESERVE_BYTES = 256 * MIB;
const FULL_BELOW_BYTES = 8 * MIB;
/** What ext4 reckons with. */
const BYTES_PER_FILE = 16_384;
const LONGEST_WAIT_MS = 10 * MINUTE;

export function freeBytes(path: string): number {
  const { bavail, bsize } = statfsSync(path);
  return bavail * bsize;
}

/** The free bytes, or less if the disk is closer to its greatest number of files. */
export function roomIn(path: string): number {
  const { bavail, bsize, files, ffree } = statfsSync(path);
  return Math.min(bavail * bsize, files > 0 ? ffree * BYTES_PER_FILE : Infinity);
}

export const isDiskFull = (path: string): boolean => freeBytes(path) < FULL_BELOW_BYTES;

export const saysDiskFull = (error: unknown): boolean =>
  /ENOSPC|EDQUOT|no space left|out of diskspace|disk quota exceeded/i.test(messageOf(error));

/** Repeats `action` for as long as it fails for want of room at `path`. */
export const waitingForRoom = <Value>(path: string, action: () => Value | Promise<Value>): Promise<Value> =>
  pRetry(action, {
    retries: Infinity,
    maxRetryTime: LONGEST_WAIT_MS,
    minTimeout: SECOND,
    maxTimeout: 5 * SECOND,
    shouldRetry: ({ error }) => saysDiskFull(error) || isDiskFull(path),
  });

/** Waits until `isEnough` holds for the room at `path`. False if it does not in time. */
export async function untilRoom(path: string, isEnough: (room: number) => boolean): Promise<boolean> {
  for (const giveUpAt = Date.now() + LONGEST_WAIT_MS; Date.now() < giveUpAt; await sleep(SECOND, null, { ref: false }))
    if (isEnough(roomIn(path))) return true;
  return false;
}

/** For what may be lost without harm, such as a line of a log. */
export function unlessDiskFull(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!saysDiskFull(error)) throw error;
  }
}
