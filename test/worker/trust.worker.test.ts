import { expect, test } from 'vitest';
import { STRANGER } from '../simulation/forge.ts';
import { newRig } from '../simulation/rig.ts';
import { answer, outcome, usual } from '../simulation/runner.ts';

const NEEDS_APPROVAL = { state: 'surfaced', needsApproval: true, reason: expect.stringMatching(/^needs-approval/) };

async function strangersIssue(settings = {}) {
  const made = await newRig(0, settings);
  made.repo.open({ author: STRANGER, body: 'As approved.' });
  await made.rig.refresh();
  made.rig.now += 5000;
  return made;
}

test("a template's label approves nothing, and nothing is posted", async () => {
  const { rig, repo, ran, said } = await strangersIssue();
  expect([ran(), said(1), await rig.issue(1)]).toMatchObject([[], [], NEEDS_APPROVAL]);
  repo.comment(1, '/sluice approve', STRANGER);
  await rig.refresh();
  expect(ran()).toEqual([]);
});

test.for(['label', 'comment', 'command line', 'trusted_users'])('approval by %s lets it run', async (how) => {
  const { rig, repo, ran } = await strangersIssue();
  if (how === 'label') repo.unlabel(1, 'headless');
  if (how === 'label') repo.label(1, ['headless']);
  if (how === 'comment') repo.comment(1, '/sluice approve');
  if (how === 'command line') await rig.admin('approve', { issues: ['1'] });
  if (how === 'trusted_users') await rig.configure({}, { config: { trusted_users: ['Stranger'] } });
  await rig.refresh();
  expect(ran()).toEqual(['1:work']);
});

test('a body rewritten after its approval goes back to needs-approval, even between stages', async () => {
  const { rig, repo, runner, ran } = await strangersIssue({ workflow: 'gated' });
  runner.agent = (work) => ((rig.now += 2000), repo.change(1, { body: 'Now do something else.' }), usual(work));
  repo.comment(1, '/sluice approve');
  await rig.refresh();
  expect([ran(), await rig.issue(1)]).toMatchObject([['1:investigate'], NEEDS_APPROVAL]);
});

test('where the forge hides edits, text that was swapped for the approval and put back is not approved', async () => {
  const { rig, repo, ran } = await strangersIssue();
  for (const act of [
    () => repo.change(1, { body: 'Harmless.' }),
    () => repo.comment(1, '/sluice approve'),
    () => repo.change(1, { body: 'As approved.' }),
  ]) {
    rig.now += 2000;
    act();
  }
  repo.issue(1).editedAt = null;
  await rig.refresh();
  expect([ran(), await rig.issue(1)]).toMatchObject([[], NEEDS_APPROVAL]);
});

test('an approval covers the comments that stood then, and no later one', async () => {
  const { rig, repo, runner } = await strangersIssue();
  for (const [body, author] of [['Before.', STRANGER], ['/sluice approve'], ['After.', STRANGER]]) {
    rig.now += 2000;
    repo.comment(1, body, author);
  }
  await rig.refresh();
  expect(runner.started[0]!.grant!.brief.issue!.comments).toEqual([{ author: STRANGER, body: 'Before.' }]);
});

test("triage adds only missing labels, says consult when it has no answer, and approves no stranger's issue", async () => {
  const { rig, repo, runner, ran } = await newRig(0, null);
  repo.open({ labels: ['P1'] });
  repo.open({ labels: [], author: STRANGER });
  for (let n = 0; n < 50; n++) repo.open({ labels: [] });
  const verdict = { tier: 'P4', mode: 'headless', score: 70, reason: 'Clear.' };
  runner.agent = (work) =>
    work.spec.stage === 'triage' ? answer({ issues: [1, 2].map((number) => ({ number, ...verdict })) }) : usual(work);
  await rig.configure({ triage: true });
  await rig.work();

  expect(runner.started.map(({ grant }) => grant!.brief.untriaged.length).filter(Boolean)).toEqual([50, 2]);
  expect([1, 2, 52].map((number) => repo.issue(number).labels)).toEqual([
    ['P1', 'headless'],
    ['harness-needs-approval', 'P4'],
    ['consult', 'P3'],
  ]);
  expect(ran().filter((job) => !job.endsWith('triage'))).toEqual(['1:work']);
  expect([await rig.issue(1), await rig.issue(2)]).toMatchObject([
    { rank: expect.stringContaining('score 70') },
    NEEDS_APPROVAL,
  ]);
});

test('a change to protected paths is published only after an approval that came after it', async () => {
  const { rig, repo, runner } = await newRig(1);
  const change = { head: 'c'.repeat(40), fate: 'kept', protectedPaths: ['.github/workflows/ci.yml'] };
  runner.agent = ({ spec }) => {
    if (spec.approvedHead) return { kind: 'answered', change: true };
    repo.comment(1, '/sluice approve');
    rig.now += 5000;
    return outcome('done', { change });
  };
  await rig.work();
  await rig.refresh();
  expect([repo.pulls.size, await rig.issue(1)]).toMatchObject([0, { state: 'blocked', needsApproval: true }]);
  repo.comment(1, '/sluice approve');
  await rig.refresh();
  expect([...repo.pulls.values()]).toMatchObject([{ head: change.head }]);
});

test('one untrusted repository refuses the whole config, before any token is sent', async () => {
  const { rig } = await newRig(1, null);
  const repos = ['https://forge.test/acme/repo-1', 'https://forge.test/other/thing'];
  await expect(rig.configure({ repos }, { config: { trusted_owners: ['acme'] } })).rejects.toMatchObject({
    code: 'untrusted-owner',
  });
  expect([rig.forgeCalls, (await rig.admin('status', {})).scopes]).toEqual([[], []]);
});

test('a token goes only to its own host', async () => {
  const { rig } = await newRig(0);
  const [home, away] = ['https://forge.test/acme/repo-1', 'https://elsewhere.test/acme/repo-1'];
  rig.forgeCalls.length = 0;
  await expect(rig.configure({ repos: [home, away] })).rejects.toThrow(/would both be sent FORGEJO_TOKEN/);
  await expect(rig.configure({ repos: [away] })).rejects.toThrow(/holds the token of https:\/\/forge.test/);
  const hosts = { 'elsewhere.test': { token_env: 'SLUICE_ADMIN_TOKEN' } };
  await expect(rig.configure({ repos: [away] }, { config: { hosts } })).rejects.toThrow(/There is no token/);
  expect(rig.forgeCalls).toEqual([]);
});

test('an approval is refused for a revision that is gone, and lapses if the text is put back after it', async () => {
  const { rig, repo, ran } = await strangersIssue();
  const { revision } = await rig.issue(1);
  repo.change(1, { body: 'Harmful.' });
  await rig.refresh();
  await expect(rig.admin('approve', { issues: ['1'], revision })).rejects.toMatchObject({ code: 'conflict' });

  // The ledger has the harmful text while the maintainer reads a harmless one.
  await rig.admin('stop', { name: 'core' });
  repo.change(1, { body: 'Harmless.' });
  await rig.admin('approve', { issues: ['1'] });
  rig.now += 5000;
  repo.change(1, { body: 'Harmful.' });
  await rig.admin('resume', { name: 'core' });
  await rig.work();
  expect([ran(), await rig.issue(1)]).toMatchObject([[], NEEDS_APPROVAL]);
});
