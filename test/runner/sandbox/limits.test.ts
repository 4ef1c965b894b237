// What every kind of sandbox does about a job that takes too much. The limits are small, and each hog has an end.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { RESERVE_BYTES, roomIn, untilRoom } from '../../../runner/system/disk.ts';
import { MIB } from '../../../runner/system/size.ts';
import { type Choices, inThisSuite, type Kind, machine, processesWith, uniqueSeconds } from './machine.ts';

vi.mock('../../../runner/system/disk.ts', { spy: true });

const zeros = (mib: number) => `head -c ${mib * MIB} /dev/zero`;
const holds = (mib: number) => `node -e 'const held = Buffer.alloc(${mib * MIB}, 1); setInterval(() => held, 1000)'`;
const [KINDS, CONFINING] = [inThisSuite('none', 'host', 'container'), inThisSuite('host', 'container')];

/** Runs `script`, which then stays, and expects the sandbox to be stopped for `bound` and to take commands again. */
async function expectStopped(kind: Kind, bound: string, settings: Choices['settings'], script: string) {
  const job = await machine(kind).open({ settings });
  const seconds = uniqueSeconds();
  expect((await job.sh(`echo work > file; ${script}; sleep $1`, seconds)).code).not.toBe(0);
  expect([job.sandbox.overLimit.reason, job.sandbox.died()]).toEqual([bound, false]);
  expect(job.sandbox.denials()[0]).toContain(`--${bound}`);
  expect((await job.sh('cat file')).stdout).toBe('work\n');
  expect(processesWith(seconds)).toEqual([]);
  return job;
}

describe.each(KINDS)('%s', (kind) => {
  test('a job is stopped for the memory of its processes together', async () => {
    await expectStopped(kind, 'memory', { memory: '300m' }, `${holds(170)} & ${holds(170)}`);
  });

  test('a job is stopped for too many processes', async () => {
    await expectStopped(kind, 'processes', { processes: 64 }, 'for n in $(seq 80); do sleep $1 & done');
  });

  test('a job is stopped for its files, and their space comes back', async () => {
    const script = `${zeros(8)} > big; ${zeros(8)} > ~/big; ${zeros(8)} > "$TMPDIR/big"`;
    const { folders } = await expectStopped(kind, 'disk', { disk: '20m' }, script);
    expect(Object.values(folders).filter((folder) => existsSync(join(folder, 'big')))).toEqual([]);
  });
});

describe.each(CONFINING)('%s', (kind) => {
  test('a file that is deleted and still open counts as disk', async () => {
    await expectStopped(kind, 'disk', { disk: '20m' }, `exec 3> big; rm big; ${zeros(30)} >&3`);
  });

  test('/tmp counts as memory', async () => {
    await expectStopped(kind, 'memory', { memory: '300m' }, `${zeros(320)} > /tmp/big`);
  });

  test('a job waits while something else has filled the disk, and then goes on', async () => {
    const room = (bytes: number) => vi.mocked(roomIn).mockReturnValue(RESERVE_BYTES + bytes);
    onTestFinished(() => void [roomIn, untilRoom].map((each) => vi.mocked(each).mockReset()));
    room(900 * MIB);
    const { sandbox, sh, folders } = await machine(kind).open();
    vi.mocked(untilRoom).mockImplementation(async () => (room(900 * MIB), true));
    const writing = sh(`touch begun; until [ -e go ]; do ${zeros(20)} > big; sleep 0.1; done`);
    await expect.poll(() => existsSync(join(folders.repo, 'begun'))).toBe(true);
    for (let left = 100; vi.mocked(untilRoom).mock.calls.length === 0; left -= 20) {
      room(Math.max(left, -200) * MIB);
      await sh('sleep 0.1');
    }
    await sh('touch go');
    expect([(await writing).code, sandbox.overLimit.aborted]).toEqual([0, false]);
    expect(untilRoom).toHaveBeenCalled();
  });

  test('memory that forked processes share counts once', async () => {
    const { sandbox, sh } = await machine(kind).open({ settings: { memory: '400m' } });
    const forks = `import os, time; held = b'x' * ${80 * MIB}; os.fork(); os.fork(); os.fork(); time.sleep(0.7)`;
    expect([(await sh('python3 -c "$1"', forks)).code, sandbox.overLimit.aborted]).toEqual([0, false]);
  });

  test('on a disk with less room than the limit, those that fill it are stopped, and not a larger neighbour', async () => {
    const { stateDir, open } = machine(kind);
    let least = Infinity;
    // A small disk that holds only the state folder.
    vi.mocked(roomIn).mockImplementation(() => {
      const used = execFileSync('sh', ['-c', 'du -sk "$0" 2>&-; :', stateDir], { encoding: 'utf8' });
      const room = RESERVE_BYTES + 150 * MIB - Number.parseInt(used) * 1024;
      least = Math.min(least, room);
      return room;
    });
    vi.mocked(untilRoom).mockResolvedValue(false);
    onTestFinished(() => void [roomIn, untilRoom].map((each) => vi.mocked(each).mockReset()));
    const [neighbour, ...hogs] = await Promise.all([open(), open(), open()]);
    const working = await neighbour.sandbox.spawn(['sh', '-c', `${zeros(90)} > big; echo built; cat > notes`]);
    await once(working.stdout, 'data');
    await neighbour.sh('true');

    const fills = `for n in $(seq 150); do ${zeros(2)} > part-$n; sleep 0.02; done`;
    await Promise.all(hogs.map(({ sh }) => sh(fills)));
    working.stdin.end('more');
    expect(await working.exit).toMatchObject({ code: 0 });
    expect([neighbour, ...hogs].map(({ sandbox }) => sandbox.overLimit.reason)).toEqual([undefined, 'disk', 'disk']);
    expect(least).toBeGreaterThan(RESERVE_BYTES / 2);
  });
});

test.each(inThisSuite('host'))('%s: a tmpfs that the job mounts for itself counts', async (kind) => {
  const mounts = `mount -t tmpfs none "$TMPDIR" && ${zeros(120)} > "$TMPDIR/big" && sleep 600`;
  await expectStopped(kind, 'memory', { memory: '100m' }, `unshare --map-root-user --mount sh -c '${mounts}' || exit`);
});

test.each(inThisSuite('host'))('%s: no single allocation can take most of the disk', async (kind) => {
  vi.mocked(roomIn).mockReturnValue(RESERVE_BYTES + 100 * MIB);
  onTestFinished(() => void vi.mocked(roomIn).mockReset());
  const { sh } = await machine(kind).open();
  const { stdout } = await sh('for size in 20M 90M; do fallocate -l $size $size 2>&-; echo $?; done');
  expect(stdout).toBe('0\n1\n');
});
