// What a sandbox has started, on disk, so that another process can end it after a crash.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import { endTree, Identity } from '../processes.ts';

const Leftovers = z.object({
  process: Identity.optional(),
  container: z.object({ engine: z.enum(['docker', 'podman']), name: z.string() }).optional(),
});
export type Leftovers = z.infer<typeof Leftovers>;

const record = (notes: string): string => join(notes, 'sandbox.json');

/** A folder that the job process writes and the sandbox only reads. */
export const inbox = (notes: string): string => join(notes, 'inbox');

export function note(notes: string, leftovers: Leftovers): void {
  writeFileSync(`${record(notes)}.new`, JSON.stringify(leftovers));
  renameSync(`${record(notes)}.new`, record(notes));
}

/** Ends whatever the sandbox with these notes left running. Safe to repeat, and where none ever started. */
export async function reap(notes: string, graceMs?: number): Promise<void> {
  if (existsSync(record(notes))) {
    const { process: root, container } = Leftovers.parse(JSON.parse(readFileSync(record(notes), 'utf8')));
    if (root) await endTree(root, graceMs);
    if (container) await remove(container);
  }
  await Promise.all([record(notes), inbox(notes)].map((path) => rm(path, { recursive: true, force: true })));
}

async function remove({ engine, name }: NonNullable<Leftovers['container']>, again = true): Promise<void> {
  // Unlike Docker, Podman would first wait ten seconds.
  const atOnce = engine === 'podman' ? ['--time', '0'] : [];
  try {
    await promisify(execFile)(engine, ['rm', '--force', '--volumes', ...atOnce, name], { timeout: 30_000 });
  } catch (error) {
    // A container that has stopped removes itself, and Docker calls meeting that an error.
    if (/no such container|already in progress/i.test(String(error))) return;
    // Podman fails if the container stops while it is being killed. Then it only needs removing.
    if (!again) throw error;
    await remove({ engine, name }, false);
  }
}
