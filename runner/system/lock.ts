// Node has no flock, but SQLite's write lock is the kernel's: it ends with its process, and no child inherits it.
import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { openDatabase } from './sqlite.ts';

const SQLITE_BUSY = 5;

/** The garbage collector would otherwise release a lock whose holder kept no releaser. */
const held = new Set<DatabaseSync>();

export type Release = () => void;

/**
 * Takes the lock at `path`, or gives null if any process has it, this one included.
 * Never open or delete that file by other means: closing any descriptor of it drops the lock.
 */
export function tryLock(path: string): Release | null {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const database = openDatabase(path);
  try {
    // Not EXCLUSIVE, which two simultaneous callers can both fail to get.
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
  } catch (error) {
    database.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return null;
    throw error;
  }
  held.add(database);
  return () => {
    if (held.delete(database)) database.close();
  };
}
