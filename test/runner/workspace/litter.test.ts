import { expect, test } from 'vitest';
import { diff } from '../../../runner/workspace/git.ts';
import { findLitter } from '../../../runner/workspace/litter.ts';
import { submoduleUrl } from '../../../runner/workspace/submodules.ts';
import { NAMES, world } from './fixture.ts';

test("litter is told from work that looks like it, and from the repository's own habits", async () => {
  const litter = [
    '.env',
    'api/.env.production',
    'web/.env',
    'web/node_modules/x/i.js',
    'a/__pycache__/a.pyc',
    'a.txt.orig',
    '.DS_Store',
  ];
  const work = [
    '.env.example',
    '.env.local.example',
    '.env.d.ts',
    'test/new/node_modules/x.js',
    'bin/core',
    'src/core.ts',
    'environment.ts',
    'demo/.env',
  ];
  const { mirror, remote, person } = world(
    'put a.txt one; put test/old/node_modules/x.js 1; put demo/.env 1; put web/.env.development 1',
  );
  const start = (await mirror.fetch(remote, NAMES)).base;
  const head = person(`${[...litter, ...work].map((path) => `put ${path} 2`).join('; ')}
    head -c 200000 /dev/zero | tee core.4242 >data.bin; ln -s /etc/passwd users; ln -s ../../x bin/up; ln -s ../a.txt bin/in`);
  await mirror.fetch(remote, NAMES);
  const found = await findLitter(mirror.path, await diff(mirror.path, start, head), { head, start, base: start });
  expect(found.map(({ entry }) => entry.path).toSorted()).toEqual(
    [...litter, 'core.4242', 'users', 'bin/up'].toSorted(),
  );
});

test.for([
  ['../lib.git', 'https://git.example:3000/acme/lib.git'],
  ['../../other/lib', 'https://git.example:3000/other/lib'],
  ['git@git.example:acme/lib.git', 'https://git.example:3000/acme/lib.git'],
  ['ssh://git@git.example:2222/acme/lib.git', 'https://git.example:3000/acme/lib.git'],
  ['git://elsewhere.example/lib', 'https://elsewhere.example/lib'],
  ['https://elsewhere.example/lib', 'https://elsewhere.example/lib'],
  ['/home/me/lib', null],
  ['file:///home/me/lib', null],
  ['ext::sh -c true', null],
])('the submodule %s is fetched from %s', ([address, url]) => {
  expect(submoduleUrl(address, 'https://git.example:3000/acme/api.git')).toBe(url);
});
