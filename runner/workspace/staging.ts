// A job's own bare repository, outside the sandbox. The agent's commits are cleaned there, and fresh clones of them are
// made from it, before the mirror has them.
import { existsSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { diff, type DiffEntry, diffEntries, git, objectFormat, RAW_DIFF, versionOf } from './git.ts';
import { newCommits, type Range, rewriteHistory } from './history.ts';

export async function createStaging(staging: string, mirror: string, sample: string): Promise<void> {
  const alternates = join(staging, 'objects/info/alternates');
  if (existsSync(alternates)) return;
  await mkdir(staging, { recursive: true });
  await git(staging, ['init', '--quiet', '--bare', '--template=', objectFormat(sample)]);
  await writeFile(`${alternates}.new`, `${join(mirror, 'objects')}\n`);
  await rename(`${alternates}.new`, alternates);
}

/** What each new commit changes. */
export async function changesByCommit(staging: string, range: Range): Promise<DiffEntry[][]> {
  const args = ['log', '--format=%x00%x00', '--diff-merges=first-parent', ...RAW_DIFF, ...newCommits(range)];
  return (await git(staging, args)).split('\0\0').map((raw) => diffEntries(`${raw}\0`));
}

/** Takes these versions of these paths out of every new commit, so that not even the history has them. */
export function leaveOut(staging: string, range: Range, unwanted: DiffEntry[]): Promise<string> {
  const versions = new Set(unwanted.map(versionOf));
  const env = { GIT_INDEX_FILE: join(staging, 'index') };
  return rewriteHistory(staging, range, async (commit) => {
    const found = (await diff(staging, range.start, commit.sha)).filter((entry) => versions.has(versionOf(entry)));
    if (found.length === 0) return commit;
    const input = found.map(({ old, path }) => `${old.mode} ${old.id}\t${path}\0`).join('');
    await git(staging, ['read-tree', commit.tree], { env });
    await git(staging, ['update-index', '-z', '--index-info'], { env, input });
    return { ...commit, tree: await git(staging, ['write-tree'], { env }) };
  });
}

export async function writeBundle(staging: string, range: Range, file: string): Promise<void> {
  await git(staging, ['update-ref', '--no-deref', 'HEAD', range.head]);
  await git(staging, ['bundle', 'create', '--quiet', file, ...newCommits({ ...range, head: 'HEAD' })]);
}
