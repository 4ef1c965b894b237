import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import which from 'which';
import type { SandboxOptions } from './sandbox.ts';

export function isWithin(path: string, folder: string): boolean {
  return join(path, '/').startsWith(join(folder, '/'));
}

/** Whether the way from `root` down to `path` has no symbolic link, as far as it exists. */
export function isDirect(root: string, path: string): boolean {
  if (isWithin(root, path)) return true;
  if (!isDirect(root, dirname(path))) return false;
  if (statSync(dirname(path), { throwIfNoEntry: false })?.isFile()) return false;
  return !lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
}

/** Those of the paths that exist, with their links resolved. */
export function real(paths: string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path)))];
}

/** Each symbolic link that is followed to reach `path`, by its real place, with its target. None if it is missing. */
export function linksOnTheWay(path: string): [link: string, target: string][] {
  if (real([path]).every((to) => to === path)) return [];
  const place = join(realpathSync.native(dirname(path)), basename(path));
  const before = linksOnTheWay(dirname(path));
  if (!lstatSync(place).isSymbolicLink()) return before;
  const target = readlinkSync(place);
  return [...before, [place, target], ...linksOnTheWay(resolve(dirname(place), target))];
}

export function searchPath(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
}

/** Relative entries of the PATH are left out, since a job's folder could supply them. */
export const findProgram = (program: string): string | null =>
  which.sync(program, { path: searchPath().join(delimiter), nothrow: true });

/** What the job was expressly given to read. */
export function granted({ settings, readable }: SandboxOptions): string[] {
  const allowed = settings.allow_read.map((path) => resolve(path.replace(/^~(?=\/|$)/, homedir())));
  return [...readable, ...allowed].filter((path) => existsSync(path));
}
