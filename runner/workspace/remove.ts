import { execa } from 'execa';
import { lstatSync } from 'node:fs';
import { resolve } from 'node:path';

/** Go's module cache is read-only, for one. Node's own `rm` would fail on it with deletions still under way. */
const REMOVE = 'rm -rf "$0" 2>/dev/null || { [ -L "$0" ] || chmod -R u+rwX "$0"; rm -rf "$0"; }';

/** Removes a folder that an agent has had, read-only parts included, and follows no link. Close its sandbox first. */
export async function removeFolder(path: string): Promise<void> {
  if (lstatSync(path, { throwIfNoEntry: false })) await execa('/bin/sh', ['-c', REMOVE, resolve(path)]);
}
