// A job's clone. It is built beside its folder and then moved in, so git never runs where an agent can write.
import { existsSync } from 'node:fs';
import { appendFile, chmod, copyFile, mkdir, readdir, rename, rmdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Author } from '../../src/protocol/commits.ts';
import { isDirect } from '../sandbox/paths.ts';
import { git, hasCommit, objectFormat } from './git.ts';
import { LFS_FILTER, lfsObjects, lfsStorage } from './lfs.ts';
import { removeFolder } from './remove.ts';
import { everySubmodule, pinnedCommit, type Submodule } from './submodules.ts';

export interface Checkout {
  /** The mirror's folder. */
  mirror: string;
  /** A repository that borrows from the mirror and also has a job's new commits, if `start` is one of those. */
  staging?: string;
  /** The clone's folder, whose parent the sandbox cannot write. */
  folder: string;
  /** The repository's address. */
  origin: string;
  /** The commit to check out. */
  start: string;
  /** Null for a detached head. */
  branch: string | null;
  /** What `origin/BASE` is called, and where it points. */
  base: { name: string; sha: string };
  author: Author;
  submodules: Submodule[];
  overlay?: Overlay;
}

/** Paths to make as they are in another commit. */
export interface Overlay {
  from: string;
  paths: readonly string[];
}

type Repository = Omit<Checkout, 'folder' | 'base'> & Partial<Pick<Checkout, 'base'>>;

/** The repository that has every commit of the checkout. */
export const commitsOf = ({ staging, mirror }: Pick<Checkout, 'staging' | 'mirror'>): string => staging ?? mirror;

/** The mirror lists the forge's tags in this file, in the form of `packed-refs`. */
export const tagsFile = (mirror: string): string => join(mirror, 'sluice-tags');

/** What a clone borrows, and its sandbox must therefore be able to read. */
export function borrowedFolders({ mirror, staging, submodules }: Checkout): string[] {
  const mirrors = [mirror, ...everySubmodule(submodules).map((submodule) => submodule.mirror)];
  return [
    ...mirrors.flatMap((each) => [join(each, 'objects'), lfsObjects(each)]),
    ...(staging ? [join(staging, 'objects')] : []),
  ];
}

/** Unignored, these would be added by an agent's `git add -A`, and are too large to filter out afterwards. */
const EXCLUDED = '/node_modules/\n/.venv/\n';

const quoted = (value: string): string => `"${value.replace(/["\\]/g, '\\$&')}"`;

function configText({ origin, author, submodules }: Repository): string {
  const settings: [key: string, value: string][] = [
    ['user.name', author.name],
    ['user.email', author.email],
    ['gc.auto', '0'],
    ['remote.origin.url', origin],
    ['remote.origin.fetch', '+refs/heads/*:refs/remotes/origin/*'],
    ...LFS_FILTER,
    ...submodules.map(({ name, url }): [string, string] => [`submodule.${name}.url`, url]),
  ];
  const lines = settings.map(([key, value]) => {
    const [, section, subsection, name] = /^(\w+)\.(?:(.+)\.)?(\w+)$/.exec(key) ?? [];
    return `[${section}${subsection ? ` ${quoted(subsection)}` : ''}]\n${name} = ${quoted(value)}\n`;
  });
  return lines.join('');
}

async function build(folder: string, repository: Repository): Promise<void> {
  const { mirror, start, branch, base, overlay } = repository;
  const gitDir = join(folder, '.git');
  const env = { GIT_WORK_TREE: folder };
  await Promise.all(['info', 'hooks'].map((name) => mkdir(join(gitDir, name), { recursive: true })));
  await git(gitDir, ['init', '--quiet', '--template=', objectFormat(start)], { env });
  const borrowed = new Set([mirror, commitsOf(repository)].map((each) => `${resolve(each, 'objects')}\n`));
  await Promise.all([
    writeFile(join(gitDir, 'objects/info/alternates'), borrowed),
    appendFile(join(gitDir, 'config'), configText(repository)),
    writeFile(join(gitDir, 'info/exclude'), EXCLUDED),
    // A job that resumes in this clone compares its own start with this.
    writeFile(join(gitDir, 'sluice-start'), start),
    existsSync(tagsFile(mirror)) && copyFile(tagsFile(mirror), join(gitDir, 'packed-refs')),
  ]);
  if (base) {
    await git(gitDir, ['update-ref', `refs/remotes/origin/${base.name}`, base.sha]);
    await writeFile(join(gitDir, 'refs/remotes/origin/HEAD'), `ref: refs/remotes/origin/${base.name}\n`);
  }

  const config: [string, string][] = [
    ['checkout.workers', '0'],
    // With its own storage, git-lfs would hard-link the mirror's objects to where an agent can change them.
    ['lfs.storage', lfsStorage(mirror)],
    // The runner has fetched all that is needed, and no file of the commit may send git-lfs anywhere.
    ['lfs.url', `file://${mirror}`],
  ];
  await git(gitDir, ['checkout', '--quiet', '--force', ...(branch === null ? ['--detach'] : ['-B', branch]), start], {
    env,
    config,
  });
  if (overlay?.paths.length) {
    const args = ['restore', '--staged', '--worktree', `--source=${overlay.from}`];
    await git(gitDir, [...args, '--pathspec-from-file=-', '--pathspec-file-nul'], {
      env,
      config,
      input: overlay.paths.join('\0'),
    });
  }

  for (const submodule of repository.submodules) {
    const [inside, pinned] = [join(folder, submodule.path), await pinnedCommit(gitDir, start, submodule.path)];
    if (pinned && isDirect(folder, inside) && (await hasCommit(submodule.mirror, pinned)))
      await build(inside, {
        ...submodule,
        origin: submodule.url,
        start: pinned,
        branch: null,
        author: repository.author,
      });
  }
}

/** Makes the folder a fresh clone, whatever it held. The folder itself stays, as a container may have it mounted. */
export async function clone(checkout: Checkout): Promise<void> {
  const folder = resolve(checkout.folder);
  const draft = `${folder}.new`;
  await removeFolder(draft);
  await build(draft, checkout);
  await mkdir(folder, { recursive: true });
  await chmod(folder, 0o755);
  await Promise.all((await readdir(folder)).map((name) => removeFolder(join(folder, name))));
  await Promise.all((await readdir(draft)).map((name) => rename(join(draft, name), join(folder, name))));
  await rmdir(draft);
}
