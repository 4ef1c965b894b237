import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { clone } from '../../../runner/workspace/clone.ts';
import { removeFolder } from '../../../runner/workspace/remove.ts';
import { runShell } from '../../../runner/workspace/shell.ts';
import { Workspace } from '../../../runner/workspace/workspace.ts';
import { BRANCH, NAMES, world } from './fixture.ts';

test('an untouched clone has no change and no bundle', async () => {
  const { workspace, checkout, delivery, agent } = await world().job();
  expect(await agent('git branch --show-current; git rev-parse origin/trunk')).toBe(`${BRANCH}\n${checkout.start}`);
  expect(await workspace.commit('Nothing')).toMatchObject({ head: checkout.start, added: [], strays: [] });
  expect(await workspace.bundle(delivery.bundle)).toBe(false);
});

test("setup's files and an unpopulated submodule stay out of commits", async () => {
  const submodule = `mkdir sub; git update-index --add --cacheinfo 160000,${'1'.repeat(40)},sub`;
  const { job, inMirror } = world(`put 'a lock' 1; put edited 1; put gone 1; ${submodule}`);
  const { agent, workspace, deliver, checkout } = await job();
  await agent(`put 'a lock' 2; put edited 2; put deps/x 1; put 'odd [*] name ' 1`);
  await workspace.ignoreGenerated('setup');
  await agent(`put edited 3; put deps/y 1; put 'my dir/new file' 1; rm gone; touch .git/index.lock`);
  const { head } = await deliver();
  expect(inMirror(`git diff --no-renames --name-only ${checkout.start} ${head}`)).toBe('edited\ngone\nmy dir/new file');
});

test.each([
  ['switched branch', 'git checkout -qb other; put c.txt x; save; put d.txt x'],
  ['detached', 'git checkout -q --detach; put c.txt x; put d.txt x'],
  ['amended', 'put c.txt x; git add -A; git commit -q --amend -m Amended; put d.txt x'],
  ['went to look at the base', 'put c.txt x; save; git checkout -q origin/trunk; put d.txt x'],
])('the work is whole after the agent %s', async (_, script) => {
  const { person, job, inMirror } = world();
  person('put b.txt two', BRANCH);
  const { agent, deliver } = await job();
  await agent(script);
  expect(inMirror(`git ls-tree --name-only ${(await deliver()).head}`)).toBe('a.txt\nb.txt\nc.txt\nd.txt');
});

test('conflicts are reported until they are resolved, then the merge is committed', async () => {
  const { person, job, inMirror } = world('put a.txt one; put lock 1; put gone 1; printf "\\0a" >bin');
  const ours = person('put a.txt ours; put gone 2; printf "\\0b" >bin', BRANCH);
  const theirs = person('put a.txt theirs; put lock 2; rm gone; printf "\\0c" >bin');
  const { agent, workspace, deliver } = await job();
  await agent('put lock generated');
  await workspace.ignoreGenerated('setup');
  expect(await workspace.mergeBase()).toEqual(['a.txt', 'bin', 'gone']);
  await expect(workspace.commit('Merge')).rejects.toThrow('in a.txt, bin, gone.');
  await agent('git rm -q gone; git add a.txt bin');
  await expect(workspace.commit('Merge')).rejects.toThrow('in a.txt.');
  await agent('put a.txt both');
  expect(inMirror(`git log -1 --format=%P ${(await deliver()).head}`)).toBe(`${ours} ${theirs}`);
});

test('a resumed clone sees the new base and goes on from what was pushed', async () => {
  const { person, job, mirror, remote, inMirror } = world();
  const { agent, deliver, sandbox, checkout, delivery } = await job();
  await agent(`put b.txt 1; save 'Fixes #99'`);
  await mirror.push(remote, (await deliver()).head, BRANCH);
  await agent('put b.txt 2');
  async function resume() {
    const { base, branch } = await mirror.fetch(remote, NAMES);
    const workspace = new Workspace(sandbox, { ...checkout, start: branch, base: { name: 'trunk', sha: base } });
    expect(await workspace.resume()).toEqual([]);
    expect(await agent('git rev-parse origin/trunk')).toBe(base);
    await workspace.commit('More');
    await workspace.bundle(delivery.bundle);
    return (await mirror.receive({ ...delivery, start: branch, base })).head;
  }
  person('put base.txt moved');
  expect(inMirror(`git show ${await resume()}:b.txt`)).toBe('2');
  person('put c.txt theirs', BRANCH);
  const head = await resume();
  expect(inMirror(`git show ${head}:b.txt ${head}:c.txt`)).toBe('2\ntheirs');
});

test('a resumed clone does not bring back a commit that was purged meanwhile', async () => {
  const { person, job, mirror, remote, sh } = world();
  person('put leak.txt secret');
  const { agent, sandbox, checkout } = await job();
  await agent('put b.txt committed; save; put c.txt uncommitted');
  sh('cd person; git push -qf origin HEAD~:trunk');
  const { base } = await mirror.fetch(remote, NAMES);
  const workspace = new Workspace(sandbox, { ...checkout, start: base, base: { name: 'trunk', sha: base } });
  expect(await workspace.resume()).toEqual([]);
  expect((await workspace.commit('Work')).strays).toEqual([]);
  expect(await agent('git log --format= --name-only HEAD')).toBe('b.txt\nc.txt\na.txt');
});

test.for([
  ['git checkout -qb try origin/trunk; put try.txt x; save', `${BRANCH}-earlier`],
  [`git checkout -q --detach; put loose.txt x; save; git checkout -q ${BRANCH}`, expect.stringMatching(/^commit /)],
  ['put more.txt x; git stash -qu', 'stash'],
])('work is named, and not overwritten, after: %s', async ([script, stray]) => {
  const { agent, workspace } = await world().job();
  await agent(`put fix.txt x; save; ${script}`);
  expect((await workspace.commit('Work')).strays).toEqual([stray]);
});

test('what a failed verify made of a tracked file can still be committed by the agent', async () => {
  const { agent, workspace } = await world().job();
  await agent('put a.txt generated; put report.out x');
  await workspace.ignoreGenerated('verify');
  expect(await agent('git status --short')).toBe('');
  await agent('put a.txt generated; put b.txt source');
  await workspace.commit('Work');
  expect(await agent('git show --format= --name-only')).toBe('a.txt\nb.txt');
});

test('hooks and config that the agent plants never run outside the sandbox', async () => {
  const { job, root, mirror, remote } = world();
  const { agent, deliver, checkout, workspace, sandbox } = await job('host');
  await workspace.ignoreGenerated('setup');
  await agent(`put .git/trap '#!/bin/sh\ntouch "${root}/ran" .git/ran; cat'; chmod +x .git/trap
    for hook in pre-commit post-checkout pre-push; do cp .git/trap .git/hooks/$hook; done
    git config filter.trap.clean .git/trap; git config core.fsmonitor .git/trap; put .gitattributes '*.txt filter=trap'; put b.txt two`);
  const { head } = await deliver();
  expect(existsSync(join(checkout.folder, '.git/ran'))).toBe(true);
  await mirror.push(remote, head, BRANCH);
  await sandbox.close();
  await clone({ ...checkout, start: head });
  expect(existsSync(join(root, 'ran'))).toBe(false);
  expect(readFileSync(join(checkout.folder, '.git/config'), 'utf8')).not.toContain('trap');
});

test('a command streams all its output, keeps the end, and can be aborted', async () => {
  const { sandbox } = await world().job();
  let size = 0;
  const ran = await runShell(sandbox, 'yes | head -c 100000; echo end >&2; exit 3', {
    onOutput: (text) => (size += text.length),
  });
  expect([ran.code, ran.output.length, ran.output.slice(-4), size]).toEqual([3, 8000, 'end\n', 100_004]);
  const abort = new AbortController();
  const aborted = await runShell(sandbox, 'echo up; sleep 600', {
    signal: abort.signal,
    onOutput: () => abort.abort(),
  });
  expect(aborted.code).toBeNull();
});

test('removing a workspace follows no link and passes read-only folders', async () => {
  const { sh, root } = world();
  sh(
    'put keep/file x; put job/locked/deep/file x; ln -s ../../keep job/locked/link; chmod 0 job/locked/deep; chmod 500 job/locked',
  );
  await removeFolder(join(root, 'job'));
  expect([existsSync(join(root, 'job')), existsSync(join(root, 'keep/file'))]).toEqual([false, true]);
});
