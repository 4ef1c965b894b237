// The forge and the machine change while an agent works. Its work is still published, and bought only once.
import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { done, fixes, writes } from '../support/agents.ts';
import { startGitea, type TestGitea } from '../support/gitea.ts';
import { startGitHub } from '../support/github/index.ts';
import { backlog, branchOf, cloneOf, numbers, scene } from './scene.ts';

let forge: TestGitea;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

const PURGE =
  'git pull -q; git reset -q --hard HEAD~; echo later > later.txt; git add -A; git commit -qm Later; git push -qf';

test('a commit that is purged from the base while an agent works does not come back', async () => {
  const repo = await backlog(forge, 2, {
    files: { '.sluice.toml': 'verify = "test ! -e uses || test -e leak.txt"\n' },
  });
  await repo.commit('main', { 'leak.txt': 'secret' });
  const { user, agents, drain } = await scene(forge);
  const sh = cloneOf(forge, user, repo);
  const purged = Promise.withResolvers<string>();
  // The second agent's change needs the purged file, so it must be taken up again.
  agents.play = async (call) => {
    if (agents.calls.length === 2) purged.resolve(sh(PURGE));
    await purged.promise;
    return call.nth === 2 ? `rm uses; ${done()}` : `${call.issue === 2 ? 'touch uses;' : ''} ${fixes(call)}`;
  };
  expect(numbers((await drain([repo])).json.done)).toEqual([1, 2]);

  expect(agents.calls.map(({ issue }) => issue).toSorted()).toEqual([1, 2, 2]);
  for (const issue of [1, 2]) {
    expect(sh(`git fetch -q; git log --format= --name-only main..origin/${branchOf(issue)}`)).toBe(`fix-${issue}.txt`);
    expect(await repo.file(`fix-${issue}.txt`, branchOf(issue))).toBe('work 1\n');
  }
});

test('a pull request whose base was rewritten gets no fix, and says what to do', async () => {
  const repo = await backlog(forge, 1);
  await repo.commit('main', { 'leak.txt': 'secret' });
  const { user, agents, drain } = await scene(forge);
  await drain([repo]);
  cloneOf(forge, user, repo)(PURGE);
  await repo.review(2, { verdict: 'request-changes' });
  expect((await drain([repo])).json.blocked).toMatchObject([{ reason: expect.stringContaining('main was rewritten') }]);
  expect(agents.calls).toHaveLength(1);
});

test("someone's branch with the issue's name is left alone, whenever it appears", async () => {
  const repo = await backlog(forge, 2);
  const abandon = (issue: number) => repo.commit(branchOf(issue), { '.gitea/workflows/ci.yml': 'theirs' });
  const theirs = [await abandon(1)];
  const { drain } = await scene(forge, async (call) => {
    if (call.issue === 2) theirs.push(await abandon(2));
    return fixes(call);
  });
  expect(numbers((await drain([repo])).json.done)).toEqual([1, 2]);

  const [branches, pulls] = [await repo.branches(), await repo.pulls()];
  expect([branches[branchOf(1)], branches[branchOf(2)]]).toEqual(theirs);
  expect(pulls.map(({ branch }) => branch).toSorted()).toEqual([`${branchOf(1)}.2`, `${branchOf(2)}.2`]);
  for (const { head } of pulls) expect(await repo.file('.gitea/workflows/ci.yml', head)).toBeNull();
});

test("a person's push during a fix is merged with it, and no agent starts again", async () => {
  const repo = await backlog(forge, 1, { files: { '.sluice.toml': 'verify = "true"\n' } });
  const { agents, drain } = await scene(forge, async (call) => {
    if (call.stage === 'fix') await repo.commit(branchOf(1), { 'theirs.txt': 'theirs' });
    return fixes(call);
  });
  await drain([repo]);
  await repo.review(2, { verdict: 'request-changes' });
  expect(numbers((await drain([repo])).json.done)).toEqual([1]);
  expect(agents.calls).toHaveLength(2);
  expect([await repo.file('theirs.txt', branchOf(1)), await repo.file('fix-1.txt', branchOf(1))]).toEqual([
    'theirs',
    'fix 1\n',
  ]);
});

test('a fix brings back no commit that a person drops from its branch, and undoes nothing of the base', async () => {
  const repo = await backlog(forge, 1, { files: { lock: 'old\n', '.sluice.toml': 'setup = "echo new > lock"\n' } });
  const { user, agents, drain } = await scene(
    forge,
    () => `for f in a leak; do echo > $f; git add $f; git commit -qm $f; done; ${done()}`,
  );
  await drain([repo]);
  const sh = cloneOf(forge, user, repo);
  await repo.commit('main', { lock: 'new\n' });
  await repo.review(2, { verdict: 'request-changes' });
  agents.play = (call) => {
    if (call.nth === 1) sh(`git push -qf origin origin/${branchOf(1)}~:refs/heads/${branchOf(1)}`);
    return `git checkout -q lock; git merge -q --no-edit origin/main; ${fixes(call)}`;
  };
  expect(numbers((await drain([repo])).json.done)).toEqual([1]);
  expect(agents.calls).toHaveLength(2);
  expect(sh(`git fetch -q; git diff --name-only origin/main origin/${branchOf(1)}`)).toBe('a\nfix-1.txt');
});

test.for(['the repository', 'its default branch'])(
  'if %s is renamed just before the push, the kept commit is pushed',
  async (what) => {
    const repo = await backlog(forge, 1);
    const { agents, drain } = await scene(forge, async (call) => {
      await (what === 'the repository' ? repo.rename(`${repo.name}-renamed`) : repo.renameBranch('main', 'trunk'));
      return fixes(call);
    });
    expect(numbers((await drain([repo])).json.done)).toEqual([1]);
    expect([agents.calls.length, (await repo.pulls()).length]).toEqual([1, 1]);
  },
);

test('if the token expires just before the push, the next drain pushes the kept commit', async () => {
  const repo = await backlog(forge, 1);
  const scopes = ['write:repository', 'write:issue', 'read:user'];
  const { sha1 } = await forge.api<{ sha1: string }>('POST', '/users/acme/tokens', { name: 'brief', scopes });
  const { user, agents, drain, drainArgs } = await scene(forge, async (call) => {
    await forge.api('DELETE', '/users/acme/tokens/brief');
    return fixes(call);
  });
  const first = user.start(drainArgs([repo]), { FORGEJO_TOKEN: sha1 });
  await first.sees(/work: done|still to be pushed|error/);
  await first.signal('SIGINT');

  await expect.poll(async () => numbers((await drain([repo])).json.done), { timeout: 90_000 }).toEqual([1]);
  expect([agents.calls.length, (await repo.pulls()).length]).toEqual([1, 1]);
});

test('a push that the forge refuses is parked, and a retry pushes the same commit', async () => {
  const repo = await backlog(forge, 1);
  const rules = `/repos/${repo.fullName}/branch_protections`;
  await forge.api('POST', rules, { rule_name: 'fix/*' });
  const { user, agents, drain } = await scene(forge);
  const [{ reason }] = (await drain([repo])).json.failed;
  expect(reason).toContain('The forge refused its push');

  await forge.api('DELETE', `${rules}/${encodeURIComponent('fix/*')}`);
  await user.sluice(['retry', '1']);
  expect(numbers((await drain([repo])).json.done)).toEqual([1]);
  expect([agents.calls.length, (await repo.pulls())[0]!.head]).toEqual([1, /Commit (\w{40})/.exec(reason)![1]]);
});

test('if the disk is full as the agent ends, its work waits for room', async () => {
  const repo = await backlog(forge, 1, { files: { '.sluice.toml': 'verify = "true"\n' } });
  const written = Promise.withResolvers<void>();
  const { user, agents, drainArgs } = await scene(forge, (call) =>
    call.nth === 1 ? `${writes('fix.txt', 'fixed')}; echo | ${agents.command}` : written.promise.then(() => done()),
  );
  const runners = join(user.stateDir, 'runners');
  const mount = `mkdir -pm700 "$0/.." "$0"; mount -t tmpfs -o size=560m none "$0"; exec "$@"`;
  user.wrapper = ['unshare', '--map-root-user', '--mount', 'sh', '-ec', mount, runners];
  const draining = user.start(drainArgs([repo]));
  await expect.poll(() => agents.calls).toHaveLength(2);

  const filler = `/proc/${draining.pid}/root${runners}/filler`;
  const [file, block] = [openSync(filler, 'w'), Buffer.alloc(2 ** 20)];
  expect(() => {
    for (;;) writeSync(file, block);
  }).toThrow('ENOSPC');
  closeSync(file);
  written.resolve();
  await sleep(4000);
  rmSync(filler);

  expect(numbers((await draining.ended).json.done)).toEqual([1]);
  expect([agents.calls.length, await repo.file('fix.txt', branchOf(1))]).toEqual([2, 'fixed']);
});

test("a token without GitHub's workflows permission pushes although a workflow changed on the base meanwhile", async () => {
  const github = await startGitHub();
  onTestFinished(() => github.stop());
  const CI = '.github/workflows/ci.yml';
  const repo = await backlog(github, 1, {
    workflowsPermission: false,
    files: { [CI]: 'old', '.sluice.toml': 'verify = "true"' },
  });
  const { agents, drain } = await scene(github, async (call) => {
    await repo.commit('main', { [CI]: 'new' });
    return fixes(call);
  });
  expect(numbers((await drain([repo])).json.done)).toEqual([1]);
  expect([agents.calls.length, await repo.file(CI, branchOf(1))]).toEqual([1, 'new']);
});
