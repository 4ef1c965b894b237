// The space that a job's files take, and getting it back.
import { chmodSync, lstatSync, readdirSync, type Stats, unlinkSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { attempt } from '../../system/attempt.ts';
import { MIB } from '../../system/size.ts';
import type { Folders } from '../sandbox.ts';
import type { DiskUse } from './rules.ts';

/** An empty file costs something too. */
const LEAST_BYTES = 4096;
const LARGE_BYTES = MIB;
const GIT_DATA = /\/\.git\/(.+\/)?(objects\/|index$|packed-refs$)/;
/** The job's model calls pass through this process, and must not wait for a walk. */
const ENTRIES_PER_TURN = 200;

const spaceOf = ({ blocks }: Stats): number => Math.max(blocks * 512, LEAST_BYTES);

/** Follows no link. */
async function walk(roots: string[], visit: (stats: Stats, path: string) => void): Promise<void> {
  const pending = [...roots];
  for (let seen = 1; pending.length > 0; seen++) {
    if (seen % ENTRIES_PER_TURN === 0) await nextTurn();
    const path = pending.pop() ?? '';
    const stats = attempt(() => lstatSync(path));
    if (!stats) continue;
    visit(stats, path);
    if (stats.isDirectory()) for (const name of attempt(() => readdirSync(path)) ?? []) pending.push(`${path}/${name}`);
  }
}

/** `others` are files that have no name. A file with several names counts once. */
export async function measure(folders: string[], recentFrom = Infinity, others: Stats[] = []): Promise<DiskUse> {
  const use = { bytes: 0, recent: 0 };
  const counted = new Set<number>();
  function count(stats: Stats): void {
    if (counted.has(stats.ino)) return;
    if (stats.nlink !== 1) counted.add(stats.ino);
    use.bytes += spaceOf(stats);
    if (stats.ctimeMs >= recentFrom) use.recent += spaceOf(stats);
  }
  others.forEach(count);
  await walk(folders, count);
  return use;
}

/**
 * For folders in which nothing runs any more. It needs no free space itself. Of the clone it removes only large files
 * that the job changed, and never what its commits are made of.
 */
export async function reclaim({ repo, home, tmp }: Folders, changedFrom: number): Promise<void> {
  const isBulk = (stats: Stats, path: string): boolean =>
    spaceOf(stats) > LARGE_BYTES && stats.ctimeMs >= changedFrom && !GIT_DATA.test(path.slice(repo.length));
  const remove = (roots: string[], isUnwanted: typeof isBulk): Promise<void> =>
    walk(roots, (stats, path) => {
      if (stats.isDirectory()) attempt(() => chmodSync(path, stats.mode | 0o700));
      else if (isUnwanted(stats, path)) attempt(() => unlinkSync(path));
    });
  await Promise.all([remove([repo], isBulk), remove([home, tmp], () => true)]);
}
