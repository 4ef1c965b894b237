import { mkdirSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { clone } from '../../../runner/workspace/clone.ts';
import { runShell } from '../../../runner/workspace/shell.ts';
import { Snapshot } from '../../../runner/workspace/snapshot.ts';
import { NAMES, world } from './fixture.ts';

const SEED = `put lock 1; put src/a.js a; put patches/one 1; put tools/setup.sh '[ ! -e src/local.js ] || echo local'
  put stamp old; put docs/guide.md g`;
const SETUP = `sh tools/setup.sh; ls patches; mkdir -p deps ~/cache; cp lock deps/lock; echo new >stamp
  echo "$PWD/deps" >deps/where; ln -s "$PWD/lock" deps/link; echo x >~/cache/x; git config core.hooksPath .hooks`;

async function recorded(setup = SETUP) {
  const { job, root, person, mirror, remote } = world(SEED);
  const { checkout, sandbox } = await job();
  const snapshot = new Snapshot(join(root, 'snapshots/repo'), setup, []);
  const shell = (command) => runShell(sandbox, command);
  expect((await snapshot.record(checkout, () => shell(setup), shell)).code).toBe(0);

  /** Whether the snapshot is used in a new clone, after a person has changed the base. */
  async function restoreAfter(change, other = snapshot) {
    if (change) person(change);
    const workspace = `${dirname(checkout.folder).slice(0, -5)}other`;
    mkdirSync(workspace, { recursive: true });
    const next = { ...checkout, folder: join(workspace, 'repo'), start: (await mirror.fetch(remote, NAMES)).base };
    await clone(next);
    return (await other.restore(next)) && next.folder;
  }
  return { snapshot, restoreAfter, root };
}

test('a snapshot gives another clone what setup made, with its own path in place of the first', async () => {
  const folder = await (
    await recorded()
  ).restoreAfter('put src/a.js b; put src/b.js b; put docs/new/x.md x; put NEWS.md n');
  const read = (path) => readFileSync(join(folder, path), 'utf8').trim();
  expect(['deps/lock', 'stamp', 'deps/where', '../home/cache/x', 'src/a.js'].map(read)).toEqual([
    '1',
    'new',
    `${folder}/deps`,
    'x',
    'b',
  ]);
  expect(readlinkSync(join(folder, 'deps/link'))).toBe(`${folder}/lock`);
  expect(read('.git/config')).toContain('hooksPath = .hooks');
});

test.for([
  ['a file that it read changes', 'put lock 2'],
  ['a file that it wrote changes', 'put stamp other'],
  ['a folder that it listed gains a file', 'put patches/two 2'],
  ['a config file appears beside what it read', 'put .npmrc x'],
  ['a file appears that its script tests for', 'put src/local.js x'],
  ['a link takes the place of its output', 'ln -s /etc deps'],
])('setup is run again if %s', async ([, change]) => {
  expect(await (await recorded()).restoreAfter(change)).toBe(false);
});

test.for([
  ['git ls-files', 'put src/b.js b'],
  ['git show HEAD:src/a.js', 'put src/a.js b'],
])('what setup learns through %s counts as read', async ([setup, change]) => {
  expect(await (await recorded(setup)).restoreAfter(change)).toBe(false);
});

test('setup is run again if its command changes, if it deleted a file, or once the snapshot has failed', async () => {
  const { snapshot, restoreAfter, root } = await recorded();
  expect(await restoreAfter(null, new Snapshot(join(root, 'snapshots/repo'), 'make', []))).toBe(false);
  expect(await restoreAfter(null)).toBeTruthy();
  snapshot.distrust();
  expect(await restoreAfter(null)).toBe(false);
  expect(await (await recorded('rm stamp')).restoreAfter(null)).toBe(false);
});
