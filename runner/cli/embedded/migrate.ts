import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pendingMigrations } from '../migrations.ts';

/** The part of D1 that migrations need. */
interface Database {
  prepare(sql: string): unknown;
  batch(statements: unknown[]): Promise<{ results: { name: string }[] }[]>;
}

/** The table that wrangler keeps for the same purpose. */
const CREATE_HISTORY = `CREATE TABLE IF NOT EXISTS d1_migrations (
  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)`;
const BREAKPOINT = '--> statement-breakpoint';

/** Applies each migration that the ledger lacks, whole or not at all. */
export async function migrate(database: Database, folder: string): Promise<void> {
  const run = (statements: string[]): ReturnType<Database['batch']> =>
    database.batch(statements.map((sql) => database.prepare(sql)));

  const [, history] = await run([CREATE_HISTORY, 'SELECT name FROM d1_migrations']);
  const applied = history?.results.map(({ name }) => name) ?? [];

  for (const name of pendingMigrations(folder, applied)) {
    const statements = readFileSync(join(folder, name), 'utf8').split(BREAKPOINT);
    const record = `INSERT INTO d1_migrations (name) VALUES ('${name.replaceAll("'", "''")}')`;
    await run([...statements.filter((sql) => sql.trim() !== ''), record]);
  }
}
