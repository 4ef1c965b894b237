import { readdirSync } from 'node:fs';
import { Failure } from '../system/failure.ts';

/** The migrations in `folder` that a ledger lacks, in order. Old code must not run on a newer ledger. */
export function pendingMigrations(folder: string, applied: string[]): string[] {
  const known = readdirSync(folder).filter((name) => name.endsWith('.sql'));
  const unknown = applied.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new Failure(`This ledger was written by a newer Sluice (migration ${unknown}). Upgrade Sluice to use it.`);
  }
  return known.toSorted().filter((name) => !applied.includes(name));
}
