// A job's clone. It is built beside its folder and then moved in, so git never runs where an agent can write.
import { appendFile, chmod, mkdir, readdir, rename, rmdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { git, identity, objectFormat } from './git.ts';
import { removeFolder } from './remove.ts';

export interface Checkout {
  /** The mirror's folder. */
  mirror: string;
  /** The clone's folder, whose parent the sandbox cannot write. */
  folder: string;
  /** The repository's address, from which submodules with relative addresses are found. */
  origin: string;
  /** The commit to check out. */
  start: string;
  /** Null for a detached head. */
  branch: string | null;
  /** What `origin/BASE` is called, and where it points. */
  base: { name: string; sha: string };
}

/** Files to take from another commit. */
export interface Overlay {
  from: string;
  paths: readonly string[];
}

/** All of the mirror that the sandbox must be able to read. */
export const borrowedObjects = (mirror: string): string => resolve(mirror, 'objects');

const quoted = (value: string): string => `"${value.replace(/["\\]/g, '\\$&')}"`;

async function build(
  draft: string,
  { mirror, origin, start, branch, base }: Checkout,
  overlay?: Overlay,
): Promise<void> {
  const gitDir = join(draft, '.git');
  const env = { GIT_WORK_TREE: draft };
  await mkdir(join(gitDir, 'info'), { recursive: true });
  const [{ name, email }] = await Promise.all([
    identity(mirror),
    git(gitDir, ['init', '--quiet', '--template=', objectFormat(start)], { env }),
    mkdir(join(gitDir, 'hooks')),
  ]);
  await Promise.all([
    writeFile(join(gitDir, 'objects/info/alternates'), `${borrowedObjects(mirror)}\n`),
    appendFile(
      join(gitDir, 'config'),
      `[user]\nname = ${quoted(name)}\nemail = ${quoted(email)}\n[gc]\nauto = 0\n[remote "origin"]\nurl = ${quoted(origin)}\n`,
    ),
  ]);
  await git(gitDir, ['update-ref', `refs/remotes/origin/${base.name}`, base.sha]);
  const target = branch === null ? ['--detach'] : ['-B', branch];
  await git(gitDir, ['checkout', '--quiet', '--force', ...target, start], { env, config: [['checkout.workers', '0']] });
  if (overlay?.paths.length) {
    const args = ['checkout', '--quiet', overlay.from, '--pathspec-from-file=-', '--pathspec-file-nul'];
    await git(gitDir, args, { env, input: overlay.paths.join('\0') });
  }
}

/** Makes the folder a fresh clone, whatever it held. The folder itself stays, as a container may have it mounted. */
export async function clone(checkout: Checkout, overlay?: Overlay): Promise<void> {
  const folder = resolve(checkout.folder);
  const draft = `${folder}.new`;
  await removeFolder(draft);
  await build(draft, checkout, overlay);
  await mkdir(folder, { recursive: true });
  await chmod(folder, 0o755);
  await Promise.all((await readdir(folder)).map((name) => removeFolder(join(folder, name))));
  await Promise.all((await readdir(draft)).map((name) => rename(join(draft, name), join(folder, name))));
  await rmdir(draft);
}
