import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BRANCH, NAMES, world } from './fixture.ts';

test('a fetch gives the tips as they are now, also to calls that overlap', async () => {
  const { mirror, remote, person, sh } = world();
  const first = mirror.fetch(remote, { base: 'trunk', branch: 'absent' });
  const branch = person('put b.txt two', BRANCH);
  const base = person('put c.txt three');
  const later = await Promise.all([mirror.fetch(remote, NAMES), mirror.fetch(remote, NAMES)]);
  expect(later).toEqual([
    { base, name: BRANCH, branch },
    { base, name: BRANCH, branch },
  ]);
  expect((await first).branch).toBeNull();
  sh(`git -C forge.git branch -D ${BRANCH}`);
  expect(await mirror.fetch(remote, NAMES)).toEqual({ base, name: BRANCH, branch: null });
  expect([await mirror.has(base), await mirror.has('1'.repeat(40))]).toEqual([true, false]);
});

test('an empty repository and a missing base are named', async () => {
  const { mirror, remote, sh, root } = world();
  sh('git init -q --bare empty.git');
  await expect(mirror.fetch({ url: join(root, 'empty.git'), token: null }, NAMES)).rejects.toThrow('is empty');
  await expect(mirror.fetch(remote, { base: 'main', branch: null })).rejects.toThrow('has no branch "main"');
});

test('what a killed git left behind is cleared', async () => {
  const { mirror, remote, person, inMirror, sh } = world();
  sh(`put "${mirror.path}.new/config.lock" half`);
  await mirror.fetch(remote, NAMES);
  inMirror('for ref in refs/forge/* packed-refs; do touch $ref.lock; done');
  const base = person('put b.txt two');
  expect((await mirror.fetch(remote, NAMES)).base).toBe(base);
  await mirror.tidy();
  expect(inMirror('git for-each-ref --format="%(objectname)"')).toBe(base);
});

test.each(['sha1', 'sha256'])(
  '%s commits are kept, pushed once and released, and no hook of the user runs',
  async (format) => {
    const { mirror, remote, person, job, sh, inMirror, root, home } = world(undefined, `--object-format=${format}`);
    sh(`for hook in pre-push post-checkout reference-transaction; do
      put hooks/$hook '#!/bin/sh
      [ "$GIT_DIR" = . ] || touch "${root}/ran"'; chmod +x hooks/$hook; done`);
    writeFileSync(
      join(home, '.gitconfig'),
      `[core]\nhooksPath = ${root}/hooks\n[user]\nname = "A \\"B\\" C"\nemail = a@example.com`,
    );
    const { agent, deliver } = await job();
    await agent('put b.txt two');
    const { head, ...findings } = await deliver();
    expect(findings).toEqual({ protectedPaths: [], leaksSecret: false });
    expect(inMirror(`git gc -q --prune=now; git log -1 --format='%an %ae' ${head}`)).toBe('Sluice sluice@localhost');

    expect(await mirror.push(remote, head, BRANCH)).toBe('pushed');
    expect(await mirror.push(remote, head, BRANCH)).toBe('pushed');
    expect(sh(`git -C forge.git rev-parse ${BRANCH}`)).toBe(head);
    person('put c.txt three', BRANCH);
    expect(await mirror.push(remote, head, BRANCH)).toBe('pushed');
    await mirror.release(head);
    expect(inMirror('git for-each-ref refs/kept')).toBe('');
    expect(existsSync(join(root, 'ran'))).toBe(false);
  },
);

test('a push tells a refusal from a lost race, and forces nothing', async () => {
  const { mirror, remote, person, job, sh } = world();
  const { agent, deliver } = await job();
  await agent('put b.txt two');
  const { head } = await deliver();
  sh(`put forge.git/hooks/pre-receive '#!/bin/sh\necho ask first; exit 1'; chmod +x forge.git/hooks/pre-receive`);
  await expect(mirror.push(remote, head, BRANCH)).rejects.toMatchObject({
    refused: true,
    message: expect.stringContaining('ask first'),
  });
  sh('rm forge.git/hooks/pre-receive');
  const theirs = person('put c.txt three', BRANCH);
  expect(await mirror.push(remote, head, BRANCH)).toBe('raced');
  expect(sh(`git -C forge.git rev-parse ${BRANCH}`)).toBe(theirs);
});

test.each([
  [401, true],
  [403, true],
  [404, true],
  [302, true],
  [429, false],
  [503, false],
])('HTTP %i is a refusal: %s; the token goes only to its address', async (status, refused) => {
  const { mirror } = world();
  const seen = new Set();
  const server = createServer((request, response) => {
    seen.add(`${request.url.split('/')[1]} ${request.headers.authorization}`);
    response.writeHead(status, { location: '/elsewhere/info/refs?service=git-upload-pack' }).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const remote = { url: `http://127.0.0.1:${server.address().port}/api.git`, token: 'forge-token' };
  await expect(mirror.fetch(remote, NAMES)).rejects.toMatchObject({ refused });
  expect([...seen]).toEqual([`api.git Basic ${btoa('x-access-token:forge-token')}`]);
});

test('a refusal is not believed while the branch cannot be read, since an earlier push may have landed', async () => {
  const { mirror, remote, job } = world();
  const { agent, deliver } = await job();
  await agent('put b.txt two');
  const { head } = await deliver();
  const server = createServer((request, response) =>
    response.writeHead(request.url.includes('receive-pack') ? 403 : 503).end(),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}/api.git`;
  await expect(mirror.push({ ...remote, url }, head, BRANCH)).rejects.toMatchObject({ refused: false });
});

test("a branch that stands in the way of the issue's is named before any work", async () => {
  const { mirror, remote, person } = world();
  person('put b.txt two', 'fix');
  await expect(mirror.fetch(remote, NAMES)).rejects.toMatchObject({
    refused: true,
    message: expect.stringContaining('"fix"'),
  });
});
