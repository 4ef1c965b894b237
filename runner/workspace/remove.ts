import { chmod, lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

async function unlock(path: string): Promise<void> {
  if (!(await lstat(path)).isDirectory()) return;
  await chmod(path, 0o700);
  for (const entry of await readdir(path, { withFileTypes: true })) {
    if (entry.isDirectory()) await unlock(join(path, entry.name));
  }
}

/** Removes a folder that an agent has had, read-only parts included, and follows no link. Close its sandbox first. */
export async function removeFolder(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 2 });
  try {
    await remove();
  } catch {
    // Walking the tree twice is slow, so only those who need it pay: Go's module cache is read-only, for one.
    await unlock(path);
    await remove();
  }
}
