// The released command writes a state folder and is killed. This one must carry on from there.
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { filesOf, readJournal } from '../../runner/job/journal.ts';
import { type Call, done, fixes, says, writes } from '../support/agents.ts';
import { startGitea } from '../support/gitea.ts';
import { DONE, startModel } from '../support/model.ts';
import { buildRelease } from '../support/release.ts';
import { PATH } from '../support/user.ts';
import { VENDOR_BIN, vendorEnv } from '../support/vendors.ts';
import { backlog, outcomesOn, scene } from './scene.ts';
import { commits } from './vendors.ts';

const [READY, KEPT, BLOCKED, FAILED, UNSENT, UNDELIVERED, RUNNING] = [1, 2, 3, 4, 5, 6, 7];

test('a state folder of the last release opens, and all that was under way in it is finished', async () => {
  const [forge, released] = await Promise.all([startGitea(), buildRelease()]);
  onTestFinished(() => forge.stop());
  const [repo, goalRepo] = [await backlog(forge, 7), await backlog(forge, 1)];
  await repo.openIssue({ title: 'Waits', body: `Blocked by #${BLOCKED}`, labels: ['headless'] });
  await repo.openIssue({ title: 'Live', labels: ['interactive'] });
  await repo.openIssue({ title: 'No lane' });

  const letGo = Array.from({ length: 8 }, () => Promise.withResolvers<void>());
  const { user, agents } = await scene(forge, async (call: Call) => {
    if (call.issue === KEPT) return `${writes('.sluice.toml', '# Changed\n')}; ${done()}`;
    if (call.issue === BLOCKED) return says('WARD-OUTCOME: blocked - Which one?');
    if (call.issue === FAILED) return says('WARD-OUTCOME: failed - No luck.');
    if (call.issue !== READY) await letGo[call.issue]!.promise;
    return fixes(call);
  });
  const model = await startModel([
    { run: `${commits('first.txt')} && echo half > uncommitted.txt` },
    { hang: true },
    { run: commits('second.txt') },
    { finish: DONE },
  ]);
  onTestFinished(() => model.close());
  Object.assign(user.env, vendorEnv(model, user.home), { PATH: `${VENDOR_BIN}:${PATH}` });
  const configure = (writeInterval: string) =>
    user.configure(`hosts."${new URL(forge.origin).host}".write_interval = "${writeInterval}"
      scopes.core = { repos = ["${repo.url}"], harness = "command", max_parallel = 7, daily_token_budget = 900000000 }
      scopes.goal = { repos = ["${goalRepo.url}"], stages.work.timeout = "10s" }`);
  const drain = (scope: string) => ['drain', scope, ...agents.runnerFlags, '--json'];
  const show = async (number: number) => (await user.sluice(['show', `${repo.fullName}#${number}`, '--json'])).json;

  // A goal that stops at its time limit is kept for a retry.
  user.bin = released;
  configure('0s');
  expect((await user.sluice(drain('goal'))).json.failed).toHaveLength(1);
  const first = user.start(drain('core'));
  await expect.poll(() => agents.waiting).toBe(3);
  await expect.poll(async () => (await show(KEPT)).issue.needsApproval).toBe(true);
  for (const issue of [READY, KEPT, BLOCKED, FAILED]) await expect.poll(() => outcomesOn(repo, issue)).toHaveLength(1);
  await first.signal('SIGKILL');

  // With so long a pause between writes, one pull request is opened and its outcome stays in the outbox.
  configure('40s');
  const second = user.start(drain('core'));
  await second.sees(/Draining/);
  letGo[UNSENT]!.resolve();
  await second.sees(/#5 done/);
  await second.signal('SIGKILL');
  letGo[UNDELIVERED]!.resolve();
  const hasOutput = (job: string) => readJournal(job)?.product && !existsSync(filesOf(job).result);
  await expect.poll(() => user.inRunners('jobs').some(hasOutput)).toBe(true);
  expect([await outcomesOn(repo, UNSENT), agents.waiting]).toEqual([[], 1]);

  user.bin = undefined;
  configure('0s');
  const states = [];
  for (let number = 1; number <= 10; number++) states.push((await show(number)).issue.state);
  expect(states.join(' ')).toBe('done blocked blocked failed done dispatched dispatched waiting surfaced skipped');
  await user.sluice(['approve', `${repo.fullName}#${KEPT}`]);
  const third = user.start(drain('core'));
  await third.sees(/#6 done/);
  letGo[RUNNING]!.resolve();
  expect((await third.ended).code).toBe(3);

  expect(agents.calls.map(({ issue }) => issue).toSorted()).toEqual([1, 2, 3, 4, 5, 6, 7]);
  expect((await repo.pulls()).map(({ body }) => body.split('\n')[0]).toSorted()).toEqual(
    [READY, KEPT, UNSENT, UNDELIVERED, RUNNING].map((issue) => `Closes #${issue}`),
  );
  for (const issue of [READY, UNSENT, UNDELIVERED, RUNNING]) expect(await outcomesOn(repo, issue)).toHaveLength(1);

  await user.sluice(['retry', `${goalRepo.fullName}#1`]);
  expect((await user.sluice(drain('goal'))).json.done).toHaveLength(1);
  const [{ head }] = await goalRepo.pulls();
  for (const file of ['first.txt', 'uncommitted.txt', 'second.txt'])
    expect(await goalRepo.file(file, head), file).not.toBeNull();
  const { jobs } = (await user.sluice(['show', `${goalRepo.fullName}#1`, '--json'])).json;
  expect(jobs.map(({ record }) => [record.mode, record.session])).toEqual(
    [0, 1].map(() => ['native', jobs[0].record.session]),
  );
});
