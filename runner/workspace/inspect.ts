// What an agent's commits would publish.
import { Readable } from 'node:stream';
import { ByteReader } from '../system/byte-reader.ts';
import { holdsSecret } from '../system/scan.ts';
import { BadWork } from './bundle.ts';
import { git, gitStream, mergeBases, records } from './git.ts';
import { newCommits, type Range } from './history.ts';
import { readLfsObjects, storedLfsObjects } from './lfs.ts';
import { protectedBy } from './protected.ts';

export interface Findings {
  protectedPaths: string[];
  /** A known secret is in a new commit's content, paths or message. It must not be pushed. */
  leaksSecret: boolean;
}

const EVERY_PATH = ['-r', '-z', '--no-renames', '--ignore-submodules=none'];

/** What a pull request from `commit` changes: each path, keyed by itself with its old and new modes and contents. */
async function pullDiff(gitDir: string, commit: string, base: string): Promise<Map<string, string>> {
  const diff = new Map<string, string>();
  if (commit === base) return diff;
  const forks = await mergeBases(gitDir, commit, base);
  if (forks.length === 0) throw new BadWork('The branch shares no history with the base branch.');
  for (const fork of forks) {
    const raw = await git(gitDir, ['diff-tree', ...EVERY_PATH, fork, commit]);
    for (const [entry, path = ''] of raw.matchAll(/:[^\0]+\0([^\0]+)\0/g)) diff.set(entry, path);
  }
  return diff;
}

/** Paths that any new commit changes. A merge changes those that differ from all of its parents. */
async function committedPaths(gitDir: string, range: Range): Promise<string[]> {
  const input = `${await git(gitDir, ['rev-list', ...newCommits(range)])}\n`.trimStart();
  const args = ['diff-tree', '--stdin', '--root', '-c', '--no-commit-id', '--name-only', ...EVERY_PATH];
  return records(await git(gitDir, args, { input }), '\0');
}

/** The contents of each new commit, tree, blob and LFS object. Each must be read to its end before the next. */
async function* newObjects(gitDir: string, range: Range): AsyncGenerator<AsyncIterable<Buffer>> {
  const input = await git(gitDir, ['rev-list', '--objects', '--no-object-names', ...newCommits(range)]);
  const sizes = await git(gitDir, ['cat-file', '--batch-check=%(objectsize)', '--buffer'], { input });
  const output = gitStream(gitDir, ['cat-file', '--batch=%(objectsize)', '--buffer'], { input });
  const reader = new ByteReader(output);
  try {
    for (const size of records(sizes)) {
      await reader.read(`${size}\n`.length);
      yield reader.take(Number(size));
      await reader.read('\n'.length);
    }
    // Only at its end does git's output tell whether it failed.
    await reader.next();
  } finally {
    await output.return(undefined);
  }
  yield* readLfsObjects(gitDir, await storedLfsObjects(gitDir, newCommits(range)));
}

export async function inspect(
  gitDir: string,
  range: Range,
  rules: { protectedPaths: readonly string[]; secrets: readonly string[] },
): Promise<Findings> {
  const [before, after, committed, inObjects] = await Promise.all([
    pullDiff(gitDir, range.start, range.base),
    pullDiff(gitDir, range.head, range.base),
    committedPaths(gitDir, range),
    holdsSecret(newObjects(gitDir, range), rules.secrets),
  ]);
  // Comparing the two diffs also catches a merge that quietly drops a change of the base's.
  const newInPull = [...after].filter(([entry]) => !before.has(entry)).map(([, path]) => path);
  const touched = [...new Set([...committed, ...newInPull])];
  return {
    protectedPaths: touched.filter(protectedBy(rules.protectedPaths)).toSorted(),
    leaksSecret: inObjects || (await holdsSecret([Readable.from([Buffer.from(touched.join('\0'))])], rules.secrets)),
  };
}
