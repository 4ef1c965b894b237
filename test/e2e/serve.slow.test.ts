import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { fixes } from '../support/agents.ts';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { backlog, outcomesOn, scene } from './scene.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

test('serve and two runners drain on a tick and on a kick, each issue once', async () => {
  const [ticked, kicked] = [await backlog(forge, 0), await backlog(forge, 0)];
  const both = Promise.withResolvers<void>();
  const { user, agents } = await scene(forge, async (call) => {
    if (agents.waiting === 2) both.resolve();
    await both.promise;
    return fixes(call);
  });
  user.configure(
    `[scopes.ticked]\nrepos = ["${ticked.url}"]\nevery = "1s"\nharness = "command"\n[scopes.kicked]\nrepos = ["${kicked.url}"]\nevery = "1h"\nharness = "command"\n`,
  );
  const serving = user.start(['serve', '--port', '0']);
  const [url] = await serving.sees(/http:\/\/127\.0\.0\.1:\d+/);
  const { client, adminToken } = user.worker();
  const scopes = async () => (await client('status', {})).scopes;

  const runners = [];
  for (const name of ['one', 'two']) {
    const token = (await user.sluice(['token', 'create', name])).stdout.trim();
    runners.push(
      user.start(['runner', '--url', url, '--slots', '1', ...agents.runnerFlags], { SLUICE_RUNNER_TOKEN: token }),
    );
  }
  await expect.poll(async () => (await scopes()).map(({ syncing, repos }) => !syncing && repos)).toEqual([1, 1]);

  for (const repo of [ticked, kicked])
    for (const title of ['A', 'B', 'C']) await repo.openIssue({ title, labels: ['headless'] });
  await expect.poll(async () => (await scopes()).map(({ states }) => states.done)).toEqual([0, 3]);

  const kick = await fetch(`${url}/v1/scopes/kicked/kick`, {
    method: 'POST',
    headers: { authorization: `Bearer ${adminToken}` },
  });
  expect(kick.status).toBe(202);
  await expect.poll(async () => (await scopes()).map(({ states, busy }) => !busy && states.done)).toEqual([3, 3]);

  expect(agents.calls.map(({ nth }) => nth)).toEqual([1, 1, 1, 1, 1, 1]);
  expect(agents.mostAtOnce).toBe(2);
  for (const repo of [ticked, kicked]) {
    expect(await repo.pulls()).toHaveLength(3);
    for (const number of [1, 2, 3]) expect(await outcomesOn(repo, number)).toHaveLength(1);
  }

  expect((await user.sluice(['token', 'revoke', 'one'])).code).toBe(0);
  expect(await runners[0]!.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('revoked') });
  expect((await runners[1]!.signal('SIGINT')).code).toBe(0);
  expect((await serving.signal('SIGINT')).code).toBe(0);
});

test('serve starts with nothing named, takes its scopes from apply, and keeps them', async () => {
  const repo = await backlog(forge, 0);
  const { user } = await scene(forge, fixes);
  expect((await user.sluice(['serve', '--port', '0', '--workflow', 'gated'])).code).toBe(2);

  const empty = user.start(['serve', '--port', '0']);
  await empty.sees(/Serving no scope yet/);
  const elsewhere = join(user.home, 'sluice.toml');
  writeFileSync(elsewhere, `[scopes.core]\nrepos = ["${repo.url}"]\n`);
  expect((await user.sluice(['apply', '--config', elsewhere])).code).toBe(0);
  await empty.signal('SIGINT');

  await user.start(['serve', '--port', '0']).sees(/Serving core/);
});
