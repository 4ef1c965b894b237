import { env } from 'cloudflare:workers';
import { expect, test } from 'vitest';
import { HostError } from '../../src/host/error.ts';
import { HOUR, MINUTE } from '../../src/protocol/duration.ts';
import { ORIGIN, STRANGER } from '../simulation/forge.ts';
import { newRig } from '../simulation/rig.ts';

const COLD = { labels: [] };
const listOf = (count: number) => `## Blocked by\n${Array.from({ length: count }, (_, n) => `- #${n + 1}\n`).join('')}`;

test.for(['## Blocked by\n\n- #1', 'Depends on:\r\n- [ ] GH-1', `Blocked by ${ORIGIN}/acme/repo-1/issues/1`])(
  'an issue that says %j waits until its blocker closes',
  async (body) => {
    const { rig, repo, ran } = await newRig(0);
    repo.open(COLD);
    repo.open({ body });
    await rig.refresh();
    expect([ran(), await rig.issue(2)]).toMatchObject([[], { state: 'waiting', reasonCode: 'blocked' }]);
    repo.change(1, { open: false });
    await rig.refresh();
    expect(ran()).toEqual(['2:work']);
  },
);

test('a blocker at the end of a long body holds its issue too, and wakes it', async () => {
  const { rig, repo, ran } = await newRig(0);
  repo.open(COLD);
  repo.open({ body: `${'A line of a log\n'.repeat(3000)}\nBlocked by #1` });
  await rig.refresh();
  expect(ran()).toEqual([]);
  repo.change(1, { open: false });
  await rig.refresh();
  expect(ran()).toEqual(['2:work']);
});

test.for([
  ['in the config', 0],
  ['outside the config', HOUR],
] as const)('a blocker in a repository %s holds an issue until it closes', async ([, delay]) => {
  const { rig, repo, ran } = await newRig(0, null);
  const other = rig.addRepo();
  other.open(COLD);
  repo.open({ body: 'Blocked by acme/repo-2#1' });
  await rig.configure(delay ? { repos: [`${ORIGIN}/acme/repo-1`] } : {});
  await rig.work();
  expect([ran(), (await rig.issue(1)).reason]).toEqual([[], 'Blocked by acme/repo-2#1. It starts when that closes.']);
  other.change(1, { open: false });
  rig.now += delay;
  await rig.refresh();
  expect(ran()).toEqual(['1:work']);
});

test('issues of two repositories that block each other name the cycle', async () => {
  const { rig, repo } = await newRig(0, null);
  rig.addRepo().open({ body: 'Blocked by acme/repo-1#1' });
  repo.open({ body: 'Blocked by acme/repo-2#1' });
  await rig.configure();
  await rig.pass(1);
  expect((await rig.issue(1)).reason).toContain('#1 waits for acme/repo-2#1 waits for #1');
  repo.change(1, { body: '' });
  await rig.refresh();
  expect([repo.pulls.size, (await rig.issue(1, rig.repos[1])).reasonCode]).toEqual([1, 'blocked']);
});

test("a cycle of the tracker's own dependencies is named on each issue, and then left alone", async () => {
  const { rig, repo } = await newRig(0);
  for (const blocker of [2, 3, 1]) repo.open({ dependsOn: [blocker] });
  await rig.refresh();
  for (const number of [1, 2, 3]) expect((await rig.issue(number)).reasonCode).toBe('blocker-cycle');
  expect((await rig.scope()).busy).toBe(false);
});

test.for([
  ['#99', /^Blocked by #99, which cannot be found/],
  ['acme/secret#1', /^Blocked by acme\/secret#1, which cannot be found/],
  ['ABC-12', /^Blocked by ABC-12, which Sluice cannot look up/],
  ['https://other.test/acme/repo-1/issues/1', /^Blocked by https:\/\/other.test\S+, which Sluice cannot look up/],
] as const)('the blocker %s holds an issue and says why, until the text is mended', async ([name, reason]) => {
  const { rig, repo, ran } = await newRig(0);
  repo.open({ body: `Blocked by ${name}` });
  await rig.refresh();
  expect([ran(), await rig.issue(1), await rig.scope()]).toMatchObject([
    [],
    { state: 'surfaced', reason: expect.stringMatching(reason) },
    { busy: false, problems: [] },
  ]);
  repo.change(1, { body: `Blocked by ~~${name}~~` });
  await rig.refresh();
  expect(ran()).toEqual(['1:work']);
});

test('a ticked box settles a blocker that cannot be looked up, but not one that is open', async () => {
  const { rig, repo, ran } = await newRig(0);
  repo.open(COLD);
  repo.open({ body: 'Blocked by:\n- [x] ABC-12\n- [x] #99' });
  repo.open({ body: 'Blocked by:\n- [x] #1' });
  await rig.refresh();
  expect(ran()).toEqual(['2:work']);
});

test('an outage during a look-up neither starts the issue nor blames its text', async () => {
  const { rig, repo, ran } = await newRig(0);
  repo.open({ open: false });
  repo.open({ body: 'Blocked by #1' });
  rig.hostFault = (call) => (call === 'lookUp' ? new HostError('outage', 'Bad gateway') : undefined);
  await rig.refresh();
  expect([ran(), (await rig.issue(2)).state]).toEqual([[], 'queued']);
  rig.hostFault = () => undefined;
  await rig.pass(2);
  expect(ran()).toEqual(['2:work']);
});

test('more blockers than can be looked up hold an issue', async () => {
  const { rig, repo, ran } = await newRig(0);
  for (let n = 0; n < 16; n++) repo.open({ open: false });
  repo.open({ body: listOf(16) });
  await rig.refresh();
  expect([ran(), (await rig.issue(17)).reason]).toEqual([[], expect.stringMatching(/more blockers .* from #16 on/)]);
});

test('any number of blockers that Sluice saw close hold nothing', async () => {
  const { rig, repo, ran } = await newRig(0);
  for (let n = 0; n < 60; n++) repo.open(COLD);
  repo.open({ body: listOf(60) });
  await rig.refresh();
  for (let n = 1; n < 60; n++) repo.change(n, { open: false });
  await rig.refresh();
  expect([ran(), (await rig.issue(61)).reason]).toEqual([[], 'Blocked by #60. It starts when that closes.']);
  repo.change(60, { open: false });
  await rig.refresh();
  expect(ran()).toEqual(['61:work']);
});

test('the usual priority labels rank with no config', async () => {
  const { rig, repo, ran } = await newRig(0, null);
  for (const label of ['bug', 'P-low', 'priority: high', 'Priority/Critical']) repo.open({ labels: [label] });
  await rig.configure({ select: 'all', max_parallel: 1 });
  await rig.work();
  expect(ran()).toEqual(['4:work', '3:work', '2:work', '1:work']);
});

test('a "not now" label holds an issue until it is removed, or the issue is named to `run`', async () => {
  const { rig, repo, ran } = await newRig(0, { select: 'all' });
  for (const labels of [['wontfix'], ['headless', 'Status/Blocked']]) repo.open({ labels });
  await rig.refresh();
  expect([ran(), await rig.issue(2)]).toMatchObject([
    [],
    { state: 'skipped', reason: 'Has the label Status/Blocked. Remove that when the issue is ready.' },
  ]);
  repo.unlabel(2, 'Status/Blocked');
  await rig.refresh();
  await rig.configure({}, { run: { only: [{ repo: 'acme/repo-1', number: 1 }] } });
  await rig.work();
  expect(ran()).toEqual(['2:work', '1:work']);
});

test('a ledger that was filled under earlier rules reads its issues again by itself', async () => {
  const { rig, repo } = await newRig(0, null);
  repo.open(COLD);
  for (const body of ['Blocked by #1', '', '']) repo.open({ body });
  rig.now += 10 * MINUTE;
  await rig.configure();
  await rig.admin('stop', { name: 'core' });
  // The same texts come to mean something else, with no change that a poll would notice.
  repo.issue(2).body = 'Nothing';
  repo.issue(3).body = '## Blocked by\n- #1';
  repo.issue(4).labels = ['headless', 'wontfix', 'P-high'];
  await env.DB.prepare(`UPDATE repos SET selection = '["labels",[],[],null,[],[],{},false]'`).run();
  await rig.admin('resume', { name: 'core' });
  await rig.pass(6, []);
  expect([await rig.issue(2), await rig.issue(3), await rig.issue(4)]).toMatchObject([
    { state: 'queued' },
    { state: 'waiting' },
    { state: 'skipped', tier: 'P1' },
  ]);
});

test('no prompt has what an approver cannot see', async () => {
  const { rig, repo, runner } = await newRig(0, { triage: true });
  const body = 'Fix it.<!-- secret -->\n\n[//]: # (secret)\n\n```html\n<!-- shown -->\n```';
  const title = 'A fault\u{e0073}';
  repo.open({ title, body, author: STRANGER, labels: [] });
  repo.comment(1, 'Me too <secret>', STRANGER);
  repo.comment(1, '<!-- secret -->');
  await rig.refresh();
  rig.now += MINUTE;
  repo.unlabel(1, ...repo.issue(1).labels);
  repo.label(1, ['headless']);
  repo.comment(1, '/sluice retry Use Vec<u8> <!-- secret -->');
  await rig.refresh();
  const [triage, work] = runner.started.map(({ grant }) => grant!.brief);
  const shown = { title: 'A fault', body: expect.stringContaining('<!-- shown -->') };
  expect([triage, work]).toMatchObject([
    { untriaged: [shown] },
    { issue: { ...shown, comments: [{ body: 'Me too ' }] }, guidance: 'Use Vec<u8>' },
  ]);
  expect(JSON.stringify([triage, work])).not.toContain('secret');
});

test("a review's comments are left out of the fix's prompt too", async () => {
  const { rig, repo, runner } = await newRig(1);
  await rig.work();
  repo.review(2, 'changes-requested', 'Rename it.<!-- secret -->');
  await rig.refresh();
  expect(runner.started[1]!.grant!.brief.feedback).toMatchObject([{ text: expect.stringMatching(/Rename it\.$/) }]);
});
