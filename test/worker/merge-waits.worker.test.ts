// What a pull request waits for when it is neither green nor red, and that each wait ends with its cause.
import { expect, test } from 'vitest';
import { DAY } from '../../src/protocol/duration.ts';
import { newRig } from '../simulation/rig.ts';

const AUTO = { workflow: 'gated', merge: 'auto' };

async function withPull(settings: object) {
  const made = await newRig(1, settings);
  const { rig, repo, ran } = made;
  await rig.work();
  const pull = repo.pulls.get(2)!;
  const standing = async () => ({
    pull: pull.state,
    reason: (await rig.issue(1)).reason,
    busy: (await rig.scope()).busy,
    fixes: ran().filter((job) => job === '1:fix').length,
  });
  return { ...made, pull, standing };
}

const waitsFor = (words: string) => ({ pull: 'open', reason: expect.stringContaining(words), busy: false, fixes: 0 });

test('an unmet branch rule is named, keeps no drain, and ends with the approval', async () => {
  const { rig, repo, pull, standing } = await withPull({ ...AUTO, ci_settle: '0s' });
  repo.mergeHold = { kind: 'rules-unmet', message: 'It needs an approving review' };
  repo.report(pull.head, 'success');
  await rig.pass(6);
  expect(await standing()).toEqual(
    waitsFor("base's rules require, such as an approval. It needs an approving review."),
  );
  repo.mergeHold = null;
  repo.review(pull.number, 'approved');
  await rig.pass(6);
  expect(pull.state).toBe('merged');
});

test('drain stays while the forge works out its rules, but not for ever', async () => {
  const { rig, repo, pull, standing } = await withPull({ ...AUTO, ci_settle: '0s' });
  repo.mergeHold = { kind: 'rules-unknown' };
  repo.report(pull.head, 'success');
  await rig.pass(5);
  expect(await standing()).toMatchObject({ pull: 'open', busy: true });
  await rig.pass(6);
  expect(await standing()).toEqual(waitsFor('has not said'));
  repo.mergeHold = null;
  await rig.pass(6);
  expect(pull.state).toBe('merged');
});

test.for([
  ['needs-approval', 'let its checks run'],
  ['cancelled', 'run its cancelled checks again'],
  ['unreadable', 'a token that may read'],
] as const)('a check that is %s buys no fix and holds the merge, for days if need be', async ([state, words]) => {
  const { rig, repo, pull, standing } = await withPull(AUTO);
  repo.report(pull.head, 'success', 'lint');
  repo.report(pull.head, state);
  await rig.pass(4);
  expect(await standing()).toEqual(waitsFor(words));

  rig.now += 2 * DAY;
  repo.report(pull.head, 'pending');
  await rig.pass(1);
  expect(await standing()).toMatchObject({ reason: expect.stringContaining('for its checks.'), busy: true });
  repo.report(pull.head, 'success');
  await rig.pass(4);
  expect(await standing()).toMatchObject({ pull: 'merged', fixes: 0 });
});

test.for([AUTO, {}])('drain stays for ci_settle for a cancelled check to be replaced: %j', async (settings) => {
  const { rig, repo, pull, standing } = await withPull({ ...settings, ci_settle: '3m' });
  repo.report(pull.head, 'pending');
  await rig.pass(5);
  repo.report(pull.head, 'cancelled');
  await rig.pass(2);
  expect(await standing()).toMatchObject({ busy: true });
  await rig.pass(4);
  expect(await standing()).toMatchObject({ pull: 'open', busy: false, fixes: 0 });
});

test.for(['needs-approval', 'unreadable'] as const)('a ready pull request keeps no drain for %s', async (state) => {
  const { rig, repo, pull, standing } = await withPull({});
  repo.report(pull.head, state);
  await rig.pass(2);
  expect(await standing()).toEqual(waitsFor('ready for review'));
});

test.for([
  ['unreadable', 'success', 'a token that may read'],
  ['needs-approval', null, 'let its checks run'],
] as const)('with required_checks, what is %s under another name still counts', async ([state, tests, words]) => {
  const { rig, repo, pull, standing } = await withPull({ ...AUTO, required_checks: ['tests'] });
  if (tests) repo.report(pull.head, tests, 'tests');
  repo.report(pull.head, state);
  await rig.pass(2);
  expect(await standing()).toEqual(waitsFor(words));
});

test('a check that is not required may stay cancelled or unapproved', async () => {
  const { rig, repo, pull } = await withPull({ ...AUTO, required_checks: ['tests'] });
  repo.report(pull.head, 'success', 'tests');
  repo.report(pull.head, 'cancelled', 'bench');
  repo.report(pull.head, 'needs-approval', 'deploy');
  await rig.pass(2);
  expect(pull.state).toBe('merged');
});

test.for([AUTO, {}])('a failure gets its fix beside checks that are cancelled or unreadable: %j', async (settings) => {
  const { rig, repo, runner, pull } = await withPull(settings);
  repo.report(pull.head, 'unreadable', 'check runs');
  repo.report(pull.head, 'cancelled', 'shard');
  repo.report(pull.head, 'failure');
  await rig.refresh();
  const fix = runner.started.find(({ spec }) => spec.stage === 'fix');
  expect(fix?.grant?.brief.feedback).toEqual([{ source: 'ci', text: 'Check "ci" failed.\nci said failure' }]);
});

test('a conflict is not forgotten while the forge looks again at a base that keeps moving', async () => {
  const { rig, repo, runner, pull } = await withPull(AUTO);
  pull.conflict = true;
  await rig.refresh();
  repo.stillComputing = true;
  await rig.pass(1);
  const fix = runner.started.find(({ spec }) => spec.stage === 'fix');
  expect(fix?.grant?.brief.feedback).toMatchObject([{ source: 'conflict' }]);
});
