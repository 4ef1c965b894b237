import { globSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SECOND } from '../../../src/protocol/duration.ts';
import { openDatabase } from '../../system/sqlite.ts';
import { pathsIn } from './state.ts';

const BUSY_TIMEOUT_MS = 10 * SECOND;

/** Gives the new state folder `scratchDir` the ledger of `stateDir` as of one moment, even while that is in use. */
export function copyLedger(stateDir: string, scratchDir: string): void {
  const from = pathsIn(stateDir).storage;
  for (const file of globSync('d1/*/*.sqlite', { cwd: from })) {
    const copy = join(pathsIn(scratchDir).storage, file);
    mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
    const database = openDatabase(join(from, file), { readOnly: true });
    try {
      database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      database.prepare('VACUUM INTO ?').run(copy);
    } finally {
      database.close();
    }
  }
}
