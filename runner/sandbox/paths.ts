import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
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
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))];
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
