// What a sandbox has started, on disk, so that another process can end it after a crash.
import { execa } from 'execa';

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { readJson, writeJson } from '../system/files.ts';
import { endTree, Identity } from '../system/processes.ts';

const CleanupRecord = z.object({
  process: Identity.optional(),
  container: z.object({ engine: z.enum(['docker', 'podman']), name: z.string() }).optional(),
  tmpLink: z.string().optional(),
});
export type CleanupRecord = z.infer<typeof CleanupRecord>;

const record = (cleanupRecords: string): string => join(cleanupRecords, 'sandbox.json');

/** A folder that the job process writes and the sandbox only reads. */
export const inbox = (cleanupRecords: string): string => join(cleanupRecords, 'inbox');

export function recordCleanup(cleanupRecords: string, started: CleanupRecord): void {
  writeJson(record(cleanupRecords), started, { flush: false });
}

/** Ends whatever the sandbox with this folder of records left running. Safe to repeat, and where none ever started. */
export async function reap(cleanupRecords: string, graceMs?: number): Promise<void> {
  const { process: root, container, tmpLink } = readJson(record(cleanupRecords), CleanupRecord) ?? {};
  if (root) await endTree(root, graceMs);
  if (container) await remove(container);
  if (tmpLink) await rm(tmpLink, { force: true });
  await Promise.all(
    [record(cleanupRecords), inbox(cleanupRecords)].map((path) => rm(path, { recursive: true, force: true })),
  );
}

async function remove({ engine, name }: NonNullable<CleanupRecord['container']>, again = true): Promise<void> {
  // Unlike Docker, Podman would first wait ten seconds.
  const atOnce = engine === 'podman' ? ['--time', '0'] : [];
  try {
    await execa(engine, ['rm', '--force', '--volumes', ...atOnce, name], { timeout: 30_000 });
  } catch (error) {
    // A container that has stopped removes itself, and Docker calls meeting that an error.
    if (/no such container|already in progress/i.test(String(error))) return;
    // Podman fails if the container stops while it is being killed. Then it only needs removing.
    if (!again) throw error;
    await remove({ engine, name }, false);
  }
}
