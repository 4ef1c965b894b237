// Git LFS. A repository's objects are kept beside its mirror's, where clones can read them and none can write.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { git, gitBytes, gitQuery } from './git.ts';

/** Git starts the filter only for files whose attributes name it, so other repositories need no git-lfs. */
export const LFS_FILTER: [key: string, value: string][] = [
  ['filter.lfs.process', 'git-lfs filter-process'],
  ['filter.lfs.clean', 'git-lfs clean -- %f'],
  ['filter.lfs.smudge', 'git-lfs smudge -- %f'],
  ['filter.lfs.required', 'true'],
];

const POINTER =
  / blob \d+\nversion https:\/\/git-lfs\.github\.com\/spec\/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n/g;
const POINTER_BYTES = 1024;

export const lfsStorage = (gitDir: string): string => join(gitDir, 'lfs');
export const lfsObjects = (gitDir: string): string => join(lfsStorage(gitDir), 'objects');
export const lfsPath = (gitDir: string, oid: string): string =>
  join(lfsObjects(gitDir), oid.slice(0, 2), oid.slice(2, 4), oid);

export async function usesLfs(gitDir: string, commit: string): Promise<boolean> {
  const args = ['grep', '--quiet', '-E', '^[^#]*filter=lfs', commit, '--', ':(glob)**/.gitattributes'];
  return (await gitQuery(gitDir, args, { env: { GIT_LITERAL_PATHSPECS: '0' } })) !== null;
}

/** The objects that the files of these revisions point to. */
export async function lfsPointers(gitDir: string, revisions: string[]): Promise<string[]> {
  const filter = `--filter=blob:limit=${POINTER_BYTES}`;
  const input = await git(gitDir, ['rev-list', '--objects', '--no-object-names', filter, ...revisions]);
  const contents = (await gitBytes(gitDir, ['cat-file', '--batch', '--buffer'], { input })).toString('latin1');
  return [...new Set([...contents.matchAll(POINTER)].map(([, oid = '']) => oid))];
}

/** Those of the objects that the mirror has. */
export async function storedLfsObjects(mirror: string, revisions: string[]): Promise<string[]> {
  if (!existsSync(lfsObjects(mirror))) return [];
  return (await lfsPointers(mirror, revisions)).filter((oid) => existsSync(lfsPath(mirror, oid)));
}

export function* readLfsObjects(mirror: string, oids: string[]): Generator<AsyncIterable<Buffer>> {
  for (const oid of oids) yield createReadStream(lfsPath(mirror, oid));
}

/** The bytes come from an agent's workspace, so they are stored only if `oid` is their hash. */
export async function storeLfsObject(mirror: string, oid: string, bytes: AsyncIterable<Buffer>): Promise<void> {
  const path = lfsPath(mirror, oid);
  const draft = join(lfsStorage(mirror), `${randomUUID()}.new`);
  const hash = createHash('sha256');
  async function* hashed(): AsyncGenerator<Buffer> {
    for await (const chunk of bytes) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await mkdir(dirname(path), { recursive: true });
  try {
    await pipeline(hashed, createWriteStream(draft, { flush: true }));
    if (hash.digest('hex') === oid) await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
