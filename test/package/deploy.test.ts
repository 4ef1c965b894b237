// With the package tests, because each deploy starts wrangler many times.
import { expect, onTestFinished, test } from 'vitest';
import { deployWorker } from '../../runner/cli/deploy/deploy.ts';
import { probeIn, scratch } from '../runner/cli/embedded/probe.ts';
import { startAccount } from './cloudflare-account.ts';

async function setUp({ loggedIn = true } = {}) {
  const account = await startAccount();
  onTestFinished(account.close);
  const home = scratch();
  const login = loggedIn && { CLOUDFLARE_API_TOKEN: 'dummy', CLOUDFLARE_ACCOUNT_ID: 'acme-id' };
  const env = { HOME: home, CLOUDFLARE_API_BASE_URL: account.url, ...login };
  const said = [];
  const { program } = probeIn(home);
  const usual = { name: 'backlog', secrets: {}, dryRun: false, say: (line) => said.push(line), env, program };
  return { account, said, deploy: (options) => deployWorker({ ...usual, ...options }) };
}

test('a first deploy creates everything; a repeat creates nothing and keeps the admin token', async () => {
  const { account, said, deploy } = await setUp();
  const key = '-----BEGIN KEY-----\n$one "two"\n-----END KEY-----\n';
  const url = 'https://backlog.acme.workers.dev';

  expect(await deploy({ secrets: { SLUICE_ADMIN_TOKEN: 'first', GITHUB_TOKEN: 'old' } })).toEqual({ url, kept: [] });
  const again = await deploy({ secrets: { SLUICE_ADMIN_TOKEN: 'second', GITHUB_TOKEN: 'new', APP_KEY: key } });
  expect(again).toEqual({ url, kept: ['SLUICE_ADMIN_TOKEN'] });

  expect(account.secrets).toEqual({ SLUICE_ADMIN_TOKEN: 'first', GITHUB_TOKEN: 'new', APP_KEY: key });
  expect(said.join('\n')).not.toMatch(/first|second|BEGIN/);
  expect(account).toMatchObject({
    databases: [{ name: 'backlog' }],
    queues: [{ queue_name: 'backlog' }],
    consumer: { script_name: 'backlog', settings: { batch_size: 1, max_wait_time_ms: 0 } },
    schedules: [{ cron: '* * * * *' }],
  });
  expect(account.ledger.prepare('SELECT * FROM notes').all()).toEqual([]);
  expect(account.uploads[1]).toMatchObject({
    parts: ['metadata', 'probe-worker.js'],
    keep_bindings: expect.arrayContaining(['secret_text']),
    bindings: expect.arrayContaining([
      { type: 'd1', name: 'DB', database_id: 'ledger-id' },
      { type: 'queue', name: 'QUEUE', queue_name: 'backlog' },
      { type: 'durable_object_namespace', name: 'NOTIFIER', class_name: 'RunnerNotifier' },
    ]),
  });
});

test('old code is not uploaded over a newer ledger', async () => {
  const { account, deploy } = await setUp();
  account.databases.push({ name: 'backlog', uuid: 'ledger-id' });
  account.ledger.exec("CREATE TABLE d1_migrations (id, name); INSERT INTO d1_migrations VALUES (1, '9999_future.sql')");
  await expect(deploy()).rejects.toThrow('newer Sluice');
  expect(account.uploads).toEqual([]);
});

test('without a login, a dry run of the real Worker passes, and a deploy says how to log in', async () => {
  const { account, said, deploy } = await setUp({ loggedIn: false });
  account.close();
  const options = { dryRun: true, program: undefined, secrets: { GITHUB_TOKEN: 'value' } };
  expect(await deploy(options)).toEqual({ url: null, kept: [] });
  expect(said.at(-1)).toBe('Would set these secrets: GITHUB_TOKEN');
  await expect(deploy()).rejects.toThrow(/^You are not logged in to Cloudflare.*wrangler.js' login$/);
});

test.each(['', 'My Worker', '--help', 'a'.repeat(64)])('the name "%s" is bad usage', async (name) => {
  const { deploy } = await setUp();
  await expect(deploy({ name })).rejects.toMatchObject({ exitCode: 2 });
});
