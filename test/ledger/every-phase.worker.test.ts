// samples/0001_every_phase was written by commit 6f84bb2. `ledger.sql` is its ledger, with an issue in each situation
// and named after it. `world.json` has the forge and the runner at that moment, and each issue as that commit showed it.
import { applyD1Migrations, reset } from 'cloudflare:test';
import { env } from 'cloudflare:workers';
import { expect, onTestFinished, test } from 'vitest';
import { newSha } from '../simulation/forge.ts';
import { seeded } from '../simulation/random.ts';
import { Rig, watchLog } from '../simulation/rig.ts';
import { Runner } from '../simulation/runner.ts';
import dump from './samples/0001_every_phase/ledger.sql?raw';
import stored from './samples/0001_every_phase/world.json';

async function upgrade() {
  await reset();
  await applyD1Migrations(env.DB, env.MIGRATIONS.slice(0, 2));
  await env.DB.batch(['DELETE FROM ledger', ...dump.split(/(?<=;)\n(?=INSERT)/)].map((sql) => env.DB.prepare(sql)));
  await applyD1Migrations(env.DB, env.MIGRATIONS);

  const world = structuredClone(stored);
  const rig = Object.assign(new Rig(seeded(1)), { now: world.now });
  const errors = watchLog();
  onTestFinished(() => expect([...errors, ...rig.violations]).toEqual([]));
  // New comments and commits must not get the ids of the sample's.
  for (let n = 0; n < 1000; n++) newSha();
  for (const { entries, pulls, branches, checks } of world.repos) {
    const repo = rig.addRepo();
    for (const entry of entries) repo.open(entry);
    for (const pull of pulls) repo.pulls.set(pull.number, { ...pull, title: '', mergedAt: null });
    for (const [name, head] of branches) repo.branches.set(name, head);
    for (const [sha, reports] of checks) repo.checks.set(sha, reports);
  }
  const runner = new Runner(rig.client(world.runner.token), ({ repo }) => rig.repos[repo.forgeId - 1]!);
  rig.runners.push(Object.assign(runner, { info: world.runner.info, jobs: world.runner.jobs }));

  const idOf = (title: string) => `id:${world.issues.find((issue) => issue.title === title)!.id}`;
  const issue = async (title: string) => (await rig.admin('story', { issue: idOf(title) })).issue;
  const jobsOf = (title: string) => runner.started.filter(({ grant }) => grant!.brief.issue!.title === title);
  return { rig, idOf, issue, jobsOf };
}

test('every issue reads as it did before the migration', async () => {
  const { rig, issue } = await upgrade();
  for (const { reason, ...before } of stored.issues) {
    const after = await issue(before.title);
    expect(after).toMatchObject(before);
    expect(after.reason.toLowerCase()).toBe(reason.toLowerCase());
  }
  expect((await rig.admin('status', {})).scopes.map(({ states }) => states)).toEqual(stored.states);
});

test('every issue is carried on from where it was', async () => {
  const { rig, idOf, issue, jobsOf } = await upgrade();
  const [single, gated] = rig.repos;
  await rig.pass(3);
  await rig.admin('retry', { issues: ['goal', 'quarantined', 'cancelled with guidance'].map(idOf) });
  await rig.admin('approve', { issues: ['kept', 'stranger'].map(idOf) });
  await rig.pass(1);
  single.endPull((await issue('goal')).pr, 'merged');
  for (const { head } of gated.pulls.values()) gated.report(head, 'success');
  await rig.pass(8);

  const titlesBy: Record<string, string> = {};
  for (const { title } of stored.issues) {
    const { state, merged } = await issue(title);
    const end = merged ? 'merged' : state;
    titlesBy[end] = titlesBy[end] ? `${titlesBy[end]}, ${title}` : title;
  }
  expect(titlesBy).toEqual({
    done: 'ready, kept, running, running with new guidance, outage, opening, fix in line, cancelled with guidance, approved commit, stranger, blocked, earlier outcome, depends',
    merged: 'merged, goal, merge gate, merging, quarantined, rejected once, minor finding',
    failed: 'failed',
    blocked: 'stopping, pull closed',
    skipped: 'parked and closed, untriaged, other pull, blocked by a closed issue',
    surfaced: 'interactive, question, proposes close',
    waiting: 'reserved',
  });

  // What had been paid for is not bought again.
  for (const title of ['ready', 'running', 'opening', 'merge gate', 'merging'])
    expect(jobsOf(title), title).toEqual([]);
  expect(jobsOf('goal')).toMatchObject([{ spec: { resume: { session: 's' } } }]);
  expect(jobsOf('kept')).toMatchObject([{ spec: { kind: 'publish', approvedHead: 'c'.repeat(40) } }]);
  expect(jobsOf('approved commit')).toMatchObject([{ spec: { kind: 'publish', key: 'acme/repo-1#15' } }]);

  const told = (title: string) => jobsOf(title).map(({ grant }) => grant!.brief);
  expect(told('running with new guidance')).toMatchObject([{ guidance: 'keep the old API' }]);
  expect(told('cancelled with guidance')).toMatchObject([{ guidance: null }]);
  expect(told('fix in line')).toMatchObject([{ feedback: [{ source: 'ci' }, { source: 'reviewer' }] }]);
  expect(told('quarantined')[0]!.feedback).toEqual([{ source: 'review', text: '- [high]: It is wrong.' }]);
  expect(gated.issue((await issue('minor finding')).pr).thread).toMatchObject([
    { body: expect.stringContaining('A nit.') },
  ]);
});
