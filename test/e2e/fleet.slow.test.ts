import { expect, onTestFinished, test } from 'vitest';
import { fixes } from '../support/agents.ts';
import { startGitea } from '../support/gitea.ts';
import { containers, PODMAN_ENV, testImage } from '../support/podman.ts';
import { processesOf, residentMb, startFleet } from './fleet.ts';
import { backlog, outcomesOn, scene } from './scene.ts';

const ISSUES = 30;

test('three runners drain thirty issues by webhook, while one is killed for good and another restarted', async () => {
  const forge = await startGitea();
  onTestFinished(() => forge.stop());
  const repo = await backlog(forge, 0, { name: 'fleet' });
  const killed = Promise.withResolvers<void>();
  const { user, agents } = await scene(forge, (call) => killed.promise.then(() => fixes(call)));
  user.env.SLUICE_WEBHOOK_SECRET = 'a-secret-for-webhooks';
  user.configure(`[scopes.core]\nrepos = ["${repo.url}"]\nevery = "1h"\nharness = "command"\nmax_parallel = 3\n`);
  const fleet = await startFleet(user);
  await fleet.client('registerWebhook', { repo: repo.url, url: fleet.url });

  const flags = ['--slots', '1', ...agents.runnerFlags];
  const doomed = await fleet.addRunner('doomed', flags);
  const restarted = await fleet.addRunner('restarted', flags);
  // The image has Node and no curl.
  const ask = `fetch('http://${agents.host}/?repo=$SLUICE_REPO&issue=$SLUICE_ISSUE&stage=work',{method:'POST'}).then(r=>r.text()).then(console.log)`;
  const boxed = await fleet.addRunner(
    'boxed',
    [
      '--slots',
      '1',
      '--sandbox',
      'container',
      '--engine',
      'podman',
      '--image',
      testImage(),
      '--allow-host',
      agents.host,
      '--agent-command',
      `NODE_USE_ENV_PROXY=1 node -e "${ask}" | sh`,
    ],
    PODMAN_ENV,
  );
  expect(residentMb(doomed.process.pid)).toBeLessThan(80);

  for (let n = 1; n <= ISSUES; n++) await repo.openIssue({ title: `Issue ${n}`, labels: ['headless'] });
  await expect.poll(() => agents.waiting).toBe(3);
  await doomed.kill();
  await restarted.restart();
  killed.resolve();

  // The killed runner's issue waits for its lease to run out.
  await expect
    .poll(fleet.scope, { timeout: 8 * 60_000, interval: 1000 })
    .toMatchObject({ busy: false, cycles: 1, states: { done: ISSUES } });
  expect(await repo.pulls()).toHaveLength(ISSUES);
  const numbers = (await fleet.client('issues', { limit: 100 })).issues.map(({ number }) => number);
  for (const number of numbers) expect(await outcomesOn(repo, number)).toHaveLength(1);
  expect(agents.calls).toHaveLength(ISSUES + 1);
  const { events } = await fleet.client('events', { limit: 1000 });
  expect(events.filter(({ reason }) => reason === 'Running work on boxed.').length).toBeGreaterThan(1);

  for (const member of [restarted, boxed, fleet.server]) expect((await member.process.signal('SIGINT')).code).toBe(0);
  await expect.poll(() => processesOf(user)).toEqual([]);
  expect(containers().filter((name) => name.includes('fleet-issue-'))).toEqual([]);
});
