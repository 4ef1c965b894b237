import { once } from 'node:events';
import { globSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { copyLedger } from '../../../../runner/cli/embedded/copy.ts';
import { findEmbedded } from '../../../../runner/cli/embedded/find.ts';
import { LOG_LIMIT_BYTES, logTo } from '../../../../runner/cli/embedded/log.ts';
import { pathsIn } from '../../../../runner/cli/embedded/state.ts';
import { Failure } from '../../../../runner/system/failure.ts';
import { ask, probeIn, scratch, start } from './probe.ts';

const filesIn = (folder, pattern = '**') =>
  globSync(pattern, { cwd: folder })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

test('the real Worker starts on a new ledger', async () => {
  const { url } = await start({ stateDir: scratch(), secrets: {} });
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
});

test('the ledger and the admin token outlast a restart, and no other secret reaches the disk', async () => {
  const options = { ...probeIn(scratch()), secrets: { GITHUB_TOKEN: 'forge-canary' } };
  const first = await start(options);
  expect(await ask(first, '/secrets')).toEqual([first.adminToken, 'forge-canary']);
  expect(findEmbedded(options.stateDir)).toEqual({ url: first.url, adminToken: first.adminToken });
  await ask(first, '/sql', "INSERT INTO notes VALUES ('kept')");
  await first.close();

  expect(findEmbedded(options.stateDir)).toBeNull();
  expect(filesIn(options.stateDir).filter((path) => readFileSync(path).includes('forge-canary'))).toEqual([]);
  expect(statSync(options.stateDir).mode & 0o777).toBe(0o700);
  expect(statSync(pathsIn(options.stateDir).adminToken).mode & 0o777).toBe(0o600);

  const second = await start(options);
  expect(second.adminToken).toBe(first.adminToken);
  expect(await ask(second, '/sql', 'SELECT * FROM notes')).toEqual([{ text: 'kept' }]);
});

test('a request that comes during start-up waits for the migrations', async () => {
  const options = { ...probeIn(scratch()), secrets: { SLUICE_ADMIN_TOKEN: 'chosen' } };
  const starting = start(options);
  await expect.poll(() => findEmbedded(options.stateDir), { interval: 1 }).toMatchObject({ adminToken: 'chosen' });
  expect(await ask(findEmbedded(options.stateDir), '/sql', 'SELECT * FROM notes')).toEqual([]);
  await starting;
});

test('a migration applies whole or not at all, and a ledger from a newer Sluice is refused', async () => {
  const options = probeIn(scratch());
  const next = join(options.program.migrations, '0001_tags.sql');
  writeFileSync(next, 'CREATE TABLE tags (name);\n--> statement-breakpoint\nINSERT INTO missing VALUES (1);');
  await expect(start(options)).rejects.toThrow(/cannot start.*no such table: missing/);

  writeFileSync(next, 'CREATE TABLE tags (name);');
  await (await start(options)).close();

  rmSync(next);
  await expect(start(options)).rejects.toThrow(/newer Sluice \(migration 0001_tags.sql\)/);
});

test('ticks never overlap, the queue is consumed, and a second instance is refused by name', async () => {
  const options = { ...probeIn(scratch()), secrets: { TICK_MS: '1200' } };
  const embedded = await start(options);
  for (const passive of [false, true]) {
    await expect(start({ ...options, passive })).rejects.toThrow(`process ${process.pid}, at ${embedded.url}`);
  }
  await ask(embedded, '/send');
  await expect.poll(async () => (await ask(embedded, '/seen')).ticks).toBeGreaterThanOrEqual(2);
  expect(await ask(embedded, '/seen')).toMatchObject({ overlaps: 0, messages: 1 });
});

test('a passive instance starts no work, and the next starter waits for it', async () => {
  const options = probeIn(scratch());
  const passive = await start({ ...options, passive: true });
  expect(findEmbedded(options.stateDir)).toBeNull();
  const waiting = start(options);
  await ask(passive, '/send');
  await ask(passive, '/sql', "INSERT INTO notes VALUES ('edited')");

  // An active one, started later, has had time for both.
  const active = await start(probeIn(scratch()));
  await ask(active, '/send');
  await expect.poll(async () => Object.values(await ask(active, '/seen')).filter(Boolean)).toHaveLength(2);
  expect(await ask(passive, '/seen')).toMatchObject({ ticks: 0, messages: 0 });

  await passive.close();
  expect(await ask(await waiting, '/sql', 'SELECT * FROM notes')).toEqual([{ text: 'edited' }]);
});

test('a port in use, or a state folder that is a file, is a plain failure that leaves the folder free', async () => {
  const options = probeIn(scratch());
  const other = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void other.close());
  await once(other, 'listening');
  const { port } = other.address();

  for (let attempt = 0; attempt < 2; attempt++) {
    const failure = await start({ ...options, port }).catch((error) => error);
    expect(failure).toBeInstanceOf(Failure);
    expect(failure.message).toContain(`Port ${port} on 127.0.0.1 is in use`);
  }
  const file = join(options.program.migrations, '0000_notes.sql');
  await expect(start({ ...options, stateDir: file })).rejects.toThrow(`Cannot keep state in ${file}`);
});

test('a ledger in use is copied, and the original does not change', async () => {
  const options = probeIn(scratch());
  const original = await start(options);
  await ask(original, '/sql', "INSERT INTO notes VALUES ('before')");
  const stored = () =>
    filesIn(options.stateDir, '**/d1/*/*.{sqlite,sqlite-wal}').map((path) => readFileSync(path, 'hex'));
  const before = stored();

  const stateDir = scratch();
  copyLedger(options.stateDir, stateDir);
  const copy = await start({ ...options, stateDir });
  expect(await ask(copy, '/sql', 'DELETE FROM notes RETURNING text')).toEqual([{ text: 'before' }]);
  expect(before).not.toEqual([]);
  expect(stored()).toEqual(before);
  expect(await ask(original, '/sql', 'SELECT * FROM notes')).toEqual([{ text: 'before' }]);
});

test('copying a ledger that does not exist creates nothing', () => {
  const folder = scratch();
  copyLedger(join(folder, 'none'), join(folder, 'copy'));
  expect(globSync('*', { cwd: folder })).toEqual([]);
});

test('the log keeps its newest lines, in two files of bounded size', () => {
  const path = join(scratch(), 'worker.log');
  const log = logTo(path);
  for (let line = 0; line < 800; line++) log('info', 'x'.repeat(100_000));
  log('warn', '{"event":"last"}');
  for (const file of [path, `${path}.1`]) expect(statSync(file).size).toBeLessThanOrEqual(LOG_LIMIT_BYTES);
  const last = readFileSync(path, 'utf8').trim().split('\n').at(-1);
  expect(JSON.parse(last)).toMatchObject({ level: 'warn', event: 'last' });
});
