// Downloaded packages, handed from one job to the next. Each job gets a copy, so what an agent does to it stays there.
import { execa } from 'execa';
import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { freeBytes, RESERVE_BYTES } from '../system/disk.ts';
import { measure } from './limits/files.ts';
import { isDirect } from './paths.ts';

const CACHES = [
  ['.npm/_cacache', '.cache/yarn', '.yarn/berry/cache', '.local/share/pnpm/store', '.bun/install/cache'],
  ['.cache/pip', '.cache/uv', '.cargo/registry/cache', 'go/pkg/mod/cache/download', '.m2/repository'],
].flat();
const MAX_BYTES = 2 * 1024 ** 3;
const FRESH_MS = 60 * 60 * 1000;

/** Neither call fails: without a cache a job is only slower. */
export interface PackageCache {
  /** Call it on a new home, before the sandbox opens. */
  restore(home: string): Promise<void>;
  /** Call it only when nothing has run in this home but services and a successful `setup`, on the base branch's code. */
  save(home: string): Promise<void>;
}

/** `repository` is any text that names one repository and no other: private packages must not travel between them. */
export function packageCache(stateDir: string, repository: string): PackageCache {
  // One file, so that a job reads a whole cache even while another replaces it.
  const archive = join(stateDir, 'packages', `${createHash('sha256').update(repository).digest('hex')}.tar`);
  const tar = (...args: string[]): Promise<unknown> => execa('tar', args);

  async function pack(home: string, draft: string): Promise<void> {
    const saved = await stat(archive).catch(() => undefined);
    if (saved && Date.now() - saved.mtimeMs < FRESH_MS) return;
    const present = CACHES.filter((path) => isDirect(home, join(home, path)) && existsSync(join(home, path)));
    if (present.length === 0) return;
    const { bytes } = await measure(present.map((path) => join(home, path)));
    if (freeBytes(home) - bytes < 2 * RESERVE_BYTES) return;
    await mkdir(dirname(archive), { recursive: true, mode: 0o700 });
    await tar('-cf', draft, '-C', home, ...present);
    // A cache only grows, so one that has become too large starts again from nothing.
    await ((await stat(draft)).size > MAX_BYTES ? rm(archive, { force: true }) : rename(draft, archive));
  }

  return {
    async restore(home) {
      if (!existsSync(archive)) return;
      await mkdir(home, { recursive: true })
        .then(() => tar('-xf', archive, '--no-same-owner', '-C', home))
        .catch(() => rm(archive, { force: true }));
    },
    async save(home) {
      const draft = `${archive}.${randomUUID()}`;
      await pack(home, draft).catch(() => {});
      await rm(draft, { force: true });
    },
  };
}
