import { afterAll, beforeAll, expect, test } from 'vitest';
import { done, fixes, writes } from '../support/agents.ts';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { backlog, branchOf, numbers, outcomesOn, scene } from './scene.ts';
import { commits } from './vendors.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

const GREEDY = `const held = Buffer.alloc(${400 * 2 ** 20}, 1); setInterval(() => held, 1000);`;

test('a job that fills the disk and one whose verify takes too much memory are stopped, and the drain goes on', async () => {
  const files = { '.sluice.toml': 'verify = "test ! -e greedy.js || node greedy.js"\n', 'data.txt': 'data' };
  const repo = await backlog(forge, 3, { files });
  const fills = `${commits('first.txt')}; ${writes('second.txt', 'left')}; mkdir out;
    for n in $(seq 20); do head -c 900000 /dev/zero > out/$n; done; cat /dev/zero | tee big >> data.txt`;
  const { user, drain } = await scene(
    forge,
    (call) => [fills, `${writes('greedy.js', GREEDY)}; ${done()}`][call.issue - 1] ?? fixes(call),
  );
  // The ledger is on this disk too.
  const mount = `mkdir -pm700 "$0"; mount -t tmpfs -o size=640m,mode=700 none "$0"; exec "$@"`;
  user.wrapper = ['unshare', '--map-root-user', '--mount', 'sh', '-ec', mount, user.stateDir];

  const { json, stderr } = await drain([repo], '--memory', '300m', '--max-parallel', '2');
  expect(numbers(json.done)).toEqual([3]);
  expect([await outcomesOn(repo, 1), await outcomesOn(repo, 2)]).toEqual([
    [expect.stringMatching(/failed - .*--disk/)],
    [expect.stringMatching(/failed - .*--memory/)],
  ]);
  expect(stderr).toMatch(/#1 .*the disk was filling up[^]*Removed to make room: out\//);
  expect(stderr).toMatch(/#2 .*more than 300 MiB of memory/);
  expect(stderr).not.toContain('is kept in');

  const saved = ['first.txt', 'second.txt', 'data.txt', 'big'].map((path) => repo.file(path, branchOf(1)));
  expect(await Promise.all(saved)).toEqual(['made\n', 'left', 'data', null]);
  expect(await repo.file('greedy.js', branchOf(2))).toBe(GREEDY);
  expect(await repo.pulls()).toHaveLength(1);
});
