// samples/ has one populated ledger for each schema version that has landed. They are never edited. After adding a
// migration, run this file once: it writes that version's sample.
import { applyD1Migrations, reset } from 'cloudflare:test';
import { env } from 'cloudflare:workers';
import { expect, test } from 'vitest';
import { STRANGER } from '../simulation/forge.ts';
import { newRig, Rig, watchLog } from '../simulation/rig.ts';
import { seeded } from '../simulation/random.ts';
import { outcome, record, REJECTION, usual } from '../simulation/runner.ts';

const SAMPLES = Object.entries(
  import.meta.glob('./samples/*.sql', { query: '?raw', import: 'default', eager: true }),
).map(([path, dump]) => ({ version: path.split('/').at(-1)!, dump }));
const STATES = ['done', 'quarantined', 'blocked', 'dispatched', 'surfaced', 'waiting'];

async function populate() {
  const { rig, repo, runner } = await newRig(4, null);
  repo.open({ author: STRANGER });
  repo.open({ body: 'Blocked by #3' });
  runner.agent = (work) => {
    const { issue, stage } = work.spec;
    if (issue === 2 && stage === 'review') return REJECTION;
    if (issue === 3 && stage === 'implement')
      return outcome('blocked', { change: true, goal: { harness: 'claude', session: 's', workspace: 'w' } });
    return issue === 4 ? null : usual(work);
  };
  await rig.configure({ workflow: 'gated' });
  await rig.work();
  await runner.heartbeat('Some output.');
}

/** Triggers fill `tallies`, and generated columns fill themselves. */
async function dump() {
  const tables = await env.DB.prepare(
    `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_cf*'
    AND name NOT IN ('d1_migrations', 'sqlite_sequence', 'ledger', 'tallies')`,
  ).raw();
  const lines = [];
  for (const [table] of tables) {
    const columns = (await env.DB.prepare(`PRAGMA table_info("${table}")`).all()).results.map(
      ({ name }) => `"${name}"`,
    );
    const rows = await env.DB.prepare(
      `SELECT ${columns.map((column) => `quote(${column})`).join()} FROM "${table}"`,
    ).raw();
    lines.push(...rows.map((row) => `INSERT INTO "${table}" (${columns.join()}) VALUES (${row.join()});`));
  }
  return `${lines.join('\n')}\n`;
}

test('the newest schema version has its sample', async () => {
  const newest = env.MIGRATIONS.at(-1).name;
  if (SAMPLES.some(({ version }) => version === newest)) return expect(SAMPLES.at(-1)!.version).toBe(newest);
  await populate();
  await expect(await dump()).toMatchFileSnapshot(`./samples/${newest}`);
});

test.for(SAMPLES)('a ledger of version $version opens whole', async ({ version, dump }) => {
  await reset();
  await applyD1Migrations(
    env.DB,
    env.MIGRATIONS.filter(({ name }) => name <= version),
  );
  await env.DB.batch(dump.split(/(?<=;)\n(?=INSERT)/).map((sql) => env.DB.prepare(sql)));
  await applyD1Migrations(env.DB, env.MIGRATIONS);

  const rig = new Rig(seeded(1));
  watchLog();
  const stories = [];
  for (const number of STATES.keys()) stories.push(await rig.admin('story', { issue: String(number + 1) }));
  expect(stories.map(({ issue }) => issue.state)).toEqual(STATES);
  expect(stories.map(({ jobs, gates }) => [jobs.length, gates.length])).toEqual([
    [5, 3],
    [5, 1],
    [2, 0],
    [1, 0],
    [0, 0],
    [0, 0],
  ]);
  expect((await rig.admin('log', { job: stories[3]!.jobs[0]!.id })).text).toBe('Some output.');
  expect(await rig.scope()).toMatchObject({ lanes: { headless: 6 }, running: [{ number: 4 }], maxParallel: 10 });
  expect((await rig.admin('tokens', {})).tokens).toHaveLength(1);
  expect((await rig.admin('retry', { issues: ['2', '3'] })).issues).toMatchObject([
    { changed: true },
    { changed: true },
  ]);
});

test('budgets that were only defaults become the shared one, and old costs learn how sure they are', async () => {
  const { version, dump } = SAMPLES[0]!;
  await reset();
  await applyD1Migrations(
    env.DB,
    env.MIGRATIONS.filter(({ name }) => name <= version),
  );
  const changes = [
    `UPDATE scopes SET settings = json_set(settings, '$.daily_token_budget', 7000)`,
    'UPDATE days SET usd = 30',
    `UPDATE jobs SET record = '${JSON.stringify(record(null))}' WHERE issue_id = 1`,
    `UPDATE jobs SET usd = 30, record = '${JSON.stringify(record(30, { costIsEstimate: true }))}' WHERE issue_id = 2`,
  ];
  await env.DB.batch([...dump.split(/(?<=;)\n(?=INSERT)/), ...changes].map((sql) => env.DB.prepare(sql)));
  await applyD1Migrations(env.DB, env.MIGRATIONS);

  const rig = new Rig(seeded(1));
  expect([
    (await rig.scope()).today,
    await rig.issue(1, { name: 'repo-1' }),
    await rig.issue(2, { name: 'repo-1' }),
  ]).toMatchObject([
    { usd: 30, sharedUsd: 30, tokenBudget: 7000, sharedTokens: null, costIsEstimate: true, costIsPartial: true },
    { costIsEstimate: false, costIsPartial: true },
    { costIsEstimate: true, costIsPartial: false },
  ]);
});
