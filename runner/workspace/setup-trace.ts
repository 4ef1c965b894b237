// What a run of `setup` read and wrote in a clone. The file system tells: reading a file or listing a folder updates its
// time of access.
import { lstatSync, lutimesSync, readdirSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { isWithin } from '../sandbox/paths.ts';
import { type DiffEntry, MODE } from './git.ts';

/** Git's own records, which every clone has for itself. Its config and hooks are not among them. */
const GIT_STATE = /(?:^|\/)\.git\/(?:objects|refs|logs|lfs|index|packed-refs|[A-Z_]+)$/;
/** Git reads the first to list the tracked files, and the second before it reads any commit. */
const [INDEX, ALTERNATES] = ['.git/index', '.git/objects/info/alternates'];
/** Tools look for such files by name, which leaves no trace while they are absent. */
const LOOKED_FOR =
  /^\.|\.(?:json[c5]?|toml|ya?ml|lockb?|cfg|conf|ini|gyp|mod|sum|work|gradle|kts|xml|properties|patch|mk|cmake)$|rc$|file$|\.config\.|^(?:requirements|constraints|patches|vendor|node_modules|setup\.py|build\.rs|CMakeLists)/i;

/** Reads a file and lists a folder of git's. If neither leaves a trace, this file system keeps none. */
export const TRACE_TEST = 'cat .git/info/exclude; ls .git/info';

export const SetupTrace = z.object({
  /** Files that it read. Null if that cannot be told, as when it read commits through git. */
  read: z.array(z.string()).nullable(),
  /** Files that it changed, and files and folders that it made. */
  written: z.array(z.string()),
  /** Every folder of the clone. In a `used` one it read or wrote something by name. */
  folders: z.array(z.tuple([z.string(), z.enum(['listed', 'used', 'unused'])])),
});
export type SetupTrace = z.infer<typeof SetupTrace>;

const entriesIn = (repo: string, folder: string): string[] =>
  readdirSync(join(repo, folder))
    .map((name) => posix.join(folder, name))
    .filter((path) => !GIT_STATE.test(path));

/** Marks everything in the clone as unread, and returns how it stands. */
export function beginTrace(repo: string): Map<string, Stats> {
  const before = new Map<string, Stats>();
  const pending = ['.'];
  for (const path of pending) {
    const stats = lstatSync(join(repo, path));
    if (stats.isDirectory()) for (const entry of entriesIn(repo, path)) pending.push(entry);
    lutimesSync(join(repo, path), 0, stats.mtime);
    before.set(path, lstatSync(join(repo, path)));
  }
  for (const path of [INDEX, ALTERNATES]) lutimesSync(join(repo, path), 0, lstatSync(join(repo, path)).mtime);
  return before;
}

const wasRead = (repo: string, path: string): boolean =>
  lstatSync(join(repo, path), { throwIfNoEntry: false })?.atimeMs !== 0;

export const keepsTraces = (repo: string): boolean => wasRead(repo, '.git/info/exclude') && wasRead(repo, '.git/info');

/** Null if `setup` removed or replaced something, which restoring a snapshot would not do. */
export function endTrace(repo: string, before: Map<string, Stats>, isTraced: boolean): SetupTrace | null {
  const [read, written, listed]: [string[], string[], Set<string>] = [[], [], new Set()];
  // Parents come before their children, so no path is looked up through a link that `setup` made.
  for (const [path, was] of before) {
    const now = lstatSync(join(repo, path), { throwIfNoEntry: false });
    if (now?.isDirectory() !== was.isDirectory() || now.isSymbolicLink() !== was.isSymbolicLink()) return null;
    if (now.isDirectory()) {
      if (now.atimeMs > 0) listed.add(path);
      written.push(...entriesIn(repo, path).filter((entry) => !before.has(entry)));
    } else if (now.mtimeMs !== was.mtimeMs || now.mode !== was.mode) written.push(path);
    else if (now.atimeMs > 0) read.push(path);
  }
  const used = new Set(['.', ...[...read, ...written].map((path) => posix.dirname(path))]);
  const folders = [...before].filter(([, stats]) => stats.isDirectory()).map(([path]) => path);
  if (wasRead(repo, INDEX)) for (const path of folders) listed.add(path);
  return {
    read: isTraced && !wasRead(repo, ALTERNATES) ? read : null,
    written,
    folders: folders.map((path) => [path, listed.has(path) ? 'listed' : used.has(path) ? 'used' : 'unused']),
  };
}

export const addsOrRemoves = ({ old, mode }: DiffEntry): boolean => old.mode !== mode;

/** Whether `setup` could do something else after one of these changes, as far as its trace can tell. */
export function isAffected({ read, written, folders }: SetupTrace, changes: DiffEntry[]): boolean {
  const [inputs, uses] = [new Set(read), new Map(folders)];
  return changes.some((change) => {
    const { path, old, mode } = change;
    if (!read || inputs.has(path) || [old.mode, mode].includes(MODE.submodule)) return true;
    if (written.some((output) => isWithin(output, path) || isWithin(path, output))) return true;
    if (!addsOrRemoves(change)) return false;
    // A new folder shows in the nearest one that was there.
    let entry = path;
    while (!uses.has(posix.dirname(entry))) entry = posix.dirname(entry);
    const use = uses.get(posix.dirname(entry));
    return use === 'listed' || (use === 'used' && LOOKED_FOR.test(posix.basename(entry)));
  });
}
