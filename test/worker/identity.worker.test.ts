// Sluice with a token that may not ask whose it is, or whose account every CI job shares.
import { expect, test } from 'vitest';
import { signature } from '../../src/backlog/markers.ts';
import { HostError } from '../../src/host/error.ts';
import { OWNER, STRANGER } from '../simulation/forge.ts';
import { newRig } from '../simulation/rig.ts';

const ACTIONS = 'github-actions[bot]';
const TRUSTING = { config: { trusted_owners: [OWNER] } };

/** `login` is what the host tells of the token, and `account` is whom its writes are by. */
async function rigAs(login: string, account: string, issues = 1) {
  const made = await newRig(issues, null);
  made.rig.identity = { login, owners: [] };
  made.repo.account = account;
  await made.rig.configure({}, TRUSTING);
  return made;
}

test('without trusted_owners, the refusal says why and what to set', async () => {
  const { rig } = await newRig(1, null);
  rig.identity = { login: '', owners: [] };
  await expect(rig.configure()).rejects.toThrow(/may not ask whose it is.*--trust acme or add it to trusted_owners/);
});

test.for([
  ['', OWNER],
  [ACTIONS, ACTIONS],
])('as %j, a first comment whose reply is lost is not posted again', async ([login, account]) => {
  const { rig, repo, said } = await rigAs(login!, account!);
  const post = repo.comment.bind(repo);
  repo.comment = (...args) => {
    repo.comment = post;
    post(...args);
    throw new HostError('outage', 'Injected: the reply was lost');
  };
  await rig.pass(3);
  expect([said(1).length, (await rig.issue(1)).state]).toEqual([2, 'done']);
});

test("a stranger's copy of a comment that was lost does not pass for it", async () => {
  const { rig, repo } = await rigAs('', OWNER);
  const post = repo.comment.bind(repo);
  repo.comment = (number, body) => {
    repo.comment = post;
    post(number, body, STRANGER);
    throw new HostError('outage', 'Injected: the request was lost');
  };
  await rig.pass(3);
  expect(repo.issue(1).thread.map(({ author }) => author)).toEqual([STRANGER, OWNER, OWNER]);
});

test('the login is learnt from the first comment, and outlasts another config', async () => {
  const { rig, repo, ran } = await rigAs('', 'helper');
  await rig.work();
  await rig.configure({}, TRUSTING);
  // The forge does not list this account as a writer, so only being Sluice's own makes it trusted.
  repo.open({ author: 'helper' });
  await rig.refresh();
  expect(ran()).toEqual(['1:work', '3:work']);
});

test("as the account of Actions, another job's label, command or issue approves nothing", async () => {
  const { rig, repo, ran } = await rigAs(ACTIONS, ACTIONS, 0);
  repo.open({ author: STRANGER, labels: [] });
  repo.open({ author: ACTIONS });
  rig.now += 5000;
  repo.label(1, ['headless'], ACTIONS);
  repo.comment(1, '/sluice approve', ACTIONS);
  repo.comment(1, `/sluice approve\n${signature('abc', 'def')}\nwas the title.`, ACTIONS);
  await rig.refresh();
  expect([ran(), await rig.issue(1), await rig.issue(2)]).toMatchObject([
    [],
    { needsApproval: true },
    { needsApproval: true },
  ]);
});

test.for([
  ['', STRANGER, 'queued'],
  [ACTIONS, STRANGER, 'queued'],
  [ACTIONS, ACTIONS, 'answered'],
])("as %j, an earlier ledger's outcome posted by %s leaves the issue %s", async ([login, author, expected]) => {
  const { rig, repo, ran } = await rigAs(login!, login || OWNER, 0);
  repo.comment(repo.open(), `WARD-OUTCOME: blocked - No.\n\n${signature('earlier', 'write')}`, author);
  await rig.refresh();
  expect(ran()).toEqual(expected === 'queued' ? ['1:work'] : []);
});

test.for([
  [`\n\n${signature('earlier', 'write')}`, 'done'],
  ['', 'skipped'],
])('as the account of Actions, a pull request by it is adopted only if it is signed: %j', async ([ending, state]) => {
  const { rig, repo, ran } = await rigAs(ACTIONS, ACTIONS, 0);
  repo.open();
  repo.push('fix/issue-1-old');
  repo.openPull({ branch: 'fix/issue-1-old', title: 'Old', body: `Closes #1${ending}` }, ACTIONS);
  await rig.refresh();
  expect([ran(), (await rig.issue(1)).state]).toEqual([[], state]);
});
