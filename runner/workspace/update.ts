// Puts commits on top of what has happened on the forge since they were made.
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import type { Author } from '../../src/protocol/commits.ts';
import { git, gitQuery, objectFormat } from './git.ts';
import { personEnv } from './history.ts';
import { removeFolder } from './remove.ts';

export type Update =
  | { merge: string; message: string }
  /** Only the commits after `from` are carried over. */
  | { rebase: string; from: string };

/** Returns the new head, whose commits are in the mirror, or null on a conflict. `scratch` is a folder to work in. */
export async function update(
  mirror: string,
  head: string,
  how: Update,
  author: Author,
  scratch: string,
): Promise<string | null> {
  const folder = await mkdtemp(join(scratch, 'update-'));
  const gitDir = join(folder, '.git');
  const env = {
    GIT_WORK_TREE: folder,
    GIT_OBJECT_DIRECTORY: join(mirror, 'objects'),
    ...personEnv('AUTHOR', author),
    ...personEnv('COMMITTER', author),
  };
  const command =
    'merge' in how
      ? ['merge', '--quiet', '--no-edit', '-m', how.message, how.merge]
      : ['rebase', '--quiet', '--committer-date-is-author-date', '--onto', how.rebase, how.from];
  try {
    await git(gitDir, ['init', '--quiet', '--template=', objectFormat(head)], { env: { GIT_WORK_TREE: folder } });
    await git(gitDir, ['checkout', '--quiet', '--detach', head], { env });
    const isClean = (await gitQuery(gitDir, ['-C', folder, ...command], { env })) !== null;
    return isClean ? await git(gitDir, ['rev-parse', 'HEAD'], { env }) : null;
  } finally {
    await removeFolder(folder);
  }
}
