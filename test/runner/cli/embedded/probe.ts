import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startEmbedded } from '../../../../runner/cli/embedded/start.ts';

const FIRST_MIGRATION = 'CREATE TABLE notes (text);\n--> statement-breakpoint\nCREATE INDEX by_text ON notes (text);';

/** Options that run the probe Worker in a new state folder. */
export function probeIn(folder) {
  const migrations = join(folder, 'migrations');
  mkdirSync(migrations);
  writeFileSync(join(migrations, '0000_notes.sql'), FIRST_MIGRATION);
  const bundle = join(import.meta.dirname, 'probe-worker.js');
  return { stateDir: join(folder, 'state folder'), secrets: {}, program: { bundle, migrations } };
}

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-embedded-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export async function start(options) {
  const embedded = await startEmbedded(options);
  onTestFinished(embedded.close);
  return embedded;
}

export const ask = async ({ url }, path, body = '') => (await fetch(url + path, { method: 'POST', body })).json();
