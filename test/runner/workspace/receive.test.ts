import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BadWork } from '../../../runner/workspace/bundle.ts';
import { protectedBy } from '../../../runner/workspace/protected.ts';
import { BRANCH, world } from './fixture.ts';

const CI = '.github/workflows/ci.yml';

test('protected paths match in any case and spelling', () => {
  const covered = [
    CI,
    '.GitHub/Workflows/a\nb.yml',
    '.gitea',
    '.sluice/prompts/qa.md',
    'Sluice.toml',
    '.sluice.toml. ',
    '.git\u200chub/workflows/x',
    'infra/a/b',
    'x/y.tf',
    'db/keys/k',
    'db',
  ];
  const free = [
    '.github/CODEOWNERS',
    'docs/sluice.toml',
    'infrastructure',
    'x/db/keys/k',
    'README.md',
    'db/schema.sql',
  ];
  expect([...covered, ...free].filter(protectedBy(['infra/', '*.tf', './db/keys/**']))).toEqual(covered);
});

test('renaming or deleting a protected file counts', async () => {
  const { agent, deliver } = await world(`put ${CI} ci; put .sluice.toml ''`).job();
  await agent(`git mv ${CI} ci.yml; rm .sluice.toml; put 'infra/é "x".tf' x`);
  expect((await deliver({ protectedPaths: ['infra'] })).protectedPaths).toEqual([CI, '.sluice.toml', 'infra/é "x".tf']);
});

test.each([
  ['a plain merge', 'git merge -q --no-edit origin/trunk', []],
  ['an evil merge', `git merge -q --no-commit origin/trunk; put ${CI} evil`, [CI]],
  ["a merge that drops the base's change", 'git merge -q -s ours --no-edit origin/trunk', [CI]],
])('protected paths after %s', async (_, script, expected) => {
  const { person, job } = world(`put ${CI} old`);
  person('put .sluice/prompts/qa.md approved', BRANCH);
  person(`put ${CI} new`);
  const { agent, deliver } = await job();
  await agent(script);
  expect((await deliver()).protectedPaths).toEqual(expected);
});

test('a secret is found in a binary file that was deleted again, an archive, a path and a message', async () => {
  const { job, mirror } = world('put old.txt already-public');
  const { agent, deliver, delivery } = await job();
  await agent(
    String.raw`printf '\0\1in-binary\0' >blob; save; rm blob; yes in-archive | head -99 | gzip >z; put in/a-path x; save 'Use in-message'`,
  );
  await deliver();
  const leaks = [];
  for (const secret of ['in-binary', 'in-archive', 'in/a-path', 'in-message', 'already-public']) {
    leaks.push((await mirror.receive({ ...delivery, secrets: [secret] })).leaksSecret);
  }
  expect(leaks).toEqual([true, true, true, true, false]);
});

test('a bundle is refused if it is a link, a pipe, huge, cut short, malformed or of other history', async () => {
  const { job, mirror, sh, root } = world();
  const { delivery } = await job();
  sh(`cd person; put b.txt two; save; git bundle create -q ../good HEAD ^HEAD~
    git checkout -q --orphan other; save Other; git bundle create -q ../unrelated HEAD
    tree=$(printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:a.txt) | git mktree)
    git update-ref HEAD $(git commit-tree -p trunk -m Bad $tree); git bundle create -q ../malformed HEAD
    cd ..; ln -s good link; mkfifo pipe; head -c 300 good >cut; echo text >text; dd if=/dev/null of=huge bs=1048576 seek=300`);
  const causes = {
    link: 'regular file',
    pipe: 'regular file',
    huge: '256 MB',
    cut: 'refused',
    text: 'header',
    malformed: 'hasDotgit',
    unrelated: 'descend',
  };
  for (const [name, cause] of Object.entries(causes)) {
    const received = mirror.receive({ ...delivery, bundle: join(root, name) });
    await expect(received).rejects.toThrow(cause);
    await expect(received).rejects.toBeInstanceOf(BadWork);
  }
  expect((await mirror.receive({ ...delivery, bundle: join(root, 'good') })).leaksSecret).toBe(false);
});

test('a commit message closes no issue but its own', async () => {
  const { job, inMirror } = world();
  const { agent, deliver } = await job();
  const first = await agent(`put b.txt two; save 'Fixes #7'; git rev-parse HEAD`);
  await agent(`put c.txt x; save 'Fixes #79, closes: a/b#7, RESOLVED https://forge.example/a/b/issues/3'; put d.txt x`);
  const { head } = await deliver();
  expect(inMirror(`git log -2 --format=%s ${head}; git rev-parse ${head}~2`).split('\n')).toEqual([
    'The rest',
    'Fixes issue #79, closes: issue a/b#7, RESOLVED issue https://forge.example/a/b/issues/3',
    first,
  ]);
});

test("every new commit is in Sluice's name and ends in the trailer, whoever the agent said it was", async () => {
  const { job, inMirror } = world();
  const { agent, deliver } = await job();
  await agent(
    `put b.txt two; git add -A; git -c user.name=Ada commit -qsm One --author 'Ada <ada@example.com>'; put c.txt x`,
  );
  const { head } = await deliver({
    author: { name: 'bot', email: 'bot@example.com' },
    trailer: 'Assisted-by: codex (m)',
  });
  const commits = inMirror(`git log -2 --format='%an %ae %cn %(trailers:key=Assisted-by,separator=%x20)' ${head}`);
  expect(commits.split('\n')).toEqual(Array(2).fill('bot bot@example.com bot Assisted-by: codex (m)'));
});

test('new commits are signed, and a repeat gives the same head', async () => {
  const { job, sh, inMirror, root, mirror } = world();
  // ECDSA signatures differ every time.
  sh('ssh-keygen -q -t ecdsa -N "" -f key; echo "sluice@localhost $(cat key.pub)" >signers');
  const { agent, deliver, delivery } = await job();
  await agent('put b.txt two; save; put c.txt three');
  await expect(deliver({ signing: { sign: 'ssh', signing_key: join(root, 'absent') } })).rejects.toThrow('absent');
  expect(inMirror('git for-each-ref refs/kept')).toContain('original');

  const signing = { sign: 'ssh', signing_key: join(root, 'key') };
  const { head } = await deliver({ signing });
  expect(inMirror(`git -c gpg.ssh.allowedSignersFile='${root}/signers' log --format=%G? ${head}`)).toBe('G\nG\nN');
  expect((await mirror.receive({ ...delivery, signing })).head).toBe(head);
});
