// What every kind of sandbox does for the processes in it.
import { spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { Identity } from '../../../runner/system/processes.ts';
import { reap } from '../../../runner/sandbox/open.ts';
import { containers } from '../../support/podman.ts';
import { checkSandbox } from '../../../runner/sandbox/open.ts';
import { inThisSuite, settingsFor, machine, processesWith, run, uniqueSeconds, write } from './machine.ts';

const KINDS = inThisSuite('none', 'host', 'container');

describe.each(KINDS)('%s', (kind) => {
  test('carries arguments, streams and exit codes unchanged', async () => {
    const { sandbox, folders, sh } = await machine(kind).open();
    expect(sandbox.confines).toBe(kind !== 'none');

    const words = ['$(touch x)', `it's "b"`, '', '*', 'two\nlines', '-n', 'é'];
    expect((await run(sandbox, ['printf', '%s|', ...words])).stdout).toBe(`${words.join('|')}|`);
    expect(await sh('pwd; echo bad >&2; exit 3')).toEqual({
      stdout: `${folders.repo}\n`,
      stderr: 'bad\n',
      code: 3,
      signal: null,
    });
    expect((await run(sandbox, ['sh', '-c', 'pwd'], { cwd: folders.home })).stdout).toBe(`${folders.home}\n`);
    expect((await run(sandbox, ['no-such-program'])).code).toBe(127);

    const bytes = randomBytes(2_000_000);
    const cat = await sandbox.spawn(['cat']);
    cat.stdin.end(bytes);
    expect((await buffer(cat.stdout)).equals(bytes)).toBe(true);

    const gone = await sandbox.spawn(['true']);
    await gone.exit;
    gone.stdin.end('too late');
    expect((await sh('echo "$0"', 'x'.repeat(3_000_000))).code).toBe(127);
    expect((await sh('true')).code).toBe(0);
  });

  test('passes only listed variables, and gives a secret to its one process, on no command line', async () => {
    const user = machine(kind);
    for (const name of ['GITHUB_TOKEN', 'SLUICE_RUNNER_TOKEN', 'AWS_SECRET_ACCESS_KEY']) vi.stubEnv(name, 'canary');
    const [passed, secret] = [randomUUID(), randomUUID()];
    vi.stubEnv('PASSED', passed);
    const { sandbox, folders, sh } = await user.open({ settings: { pass_env: ['PASSED'] } });

    const setup = await sandbox.spawn(['sh', '-c', 'echo "$SECRET"; cat'], { env: { SECRET: `'${secret}` } });
    expect(String(await once(setup.stdout, 'data'))).toBe(`'${secret}\n`);
    expect([...processesWith(secret), ...processesWith(passed)]).toEqual([]);
    setup.stdin.end();
    await setup.exit;

    const { stdout } = await sh('env; echo temporary > "$TMPDIR/file"');
    expect(stdout.split('\n')).toEqual(expect.arrayContaining([`PASSED=${passed}`, `HOME=${folders.home}`]));
    expect(stdout).not.toMatch(new RegExp(`canary|${secret}`));
    expect(readFileSync(join(folders.tmp, 'file'), 'utf8')).toBe('temporary\n');
  });

  test('git commits, branches and merges, and adds only what the job wrote', async () => {
    const user = machine(kind);
    const { folders } = user.options();
    write(join(folders.repo, '.mcp.json'), 'tracked');
    mkdirSync(join(folders.repo, '.git'));
    const before = process.cwd();
    process.chdir(folders.repo);
    const { sh } = await user.open({ folders }).finally(() => process.chdir(before));
    const result = await sh(`set -e
      git init -qb main; git config user.name Agent; git config user.email agent@example.com
      git add -A; git commit -qm one
      git checkout -qb side; echo changed > .mcp.json; mkdir .vscode; echo {} > .vscode/settings.json
      git add -A; git commit -qm two
      git checkout -q main; git merge -q --no-ff -m merge side
      git ls-files; git show HEAD:.mcp.json`);
    expect(result).toMatchObject({ code: 0, stdout: '.mcp.json\n.vscode/settings.json\nchanged\n' });
  });

  test("its own unix sockets work, for tsx and Python's forkserver, despite a long state path", async () => {
    const packages = join(import.meta.dirname, '../../../node_modules');
    const { sandbox, folders, sh } = await machine(kind).open({ readable: [packages] });
    write(join(folders.repo, 'main.ts'), 'enum Answer { Is = 42 }; console.log(`${Answer.Is}`);');
    const pool = `import multiprocessing as m; print(m.get_context('forkserver').Pool(1).map(abs, [-42]))`;
    expect(
      await Promise.all([
        run(sandbox, [fileURLToPath(import.meta.resolve('tsx/cli')), 'main.ts']),
        run(sandbox, ['python3', '-c', pool]),
      ]),
    ).toMatchObject([{ stdout: '42\n' }, { stdout: '[42]\n' }]);

    const tmp = (await sh('printf %s "$TMPDIR"')).stdout;
    await sandbox.close();
    if (kind === 'none') expect(existsSync(tmp)).toBe(false);
  });

  test('ends what a command leaves behind, and what still runs at close', async () => {
    const { sandbox, sh, name } = await machine(kind).open();
    const seconds = uniqueSeconds();
    expect((await sh('sleep $1 & (setsid sleep $1 &); echo done', seconds)).stdout).toBe('done\n');
    expect(processesWith(seconds)).toEqual([]);

    const script = `trap 'echo saved; exit 7' TERM; setsid env -i sleep $0 & echo ready; wait`;
    const harness = await sandbox.spawn(['sh', '-c', script, seconds]);
    await once(harness.stdout, 'readable');
    await sandbox.close();
    expect(await harness.exit).toEqual({ code: 7, signal: null });
    expect(await text(harness.stdout)).toBe('ready\nsaved\n');
    expect(processesWith(seconds)).toEqual([]);
    if (kind === 'container') expect(containers(name)).toEqual([]);
    await expect(sandbox.spawn(['true'])).rejects.toThrow('closed');
  });

  test('reap ends a sandbox whose job process was killed', async () => {
    const options = machine(kind).options();
    const seconds = uniqueSeconds();
    const job = spawn(process.execPath, [join(import.meta.dirname, 'job-process.ts')], {
      env: { ...process.env, OPTIONS: JSON.stringify(options), SCRIPT: `setsid sleep ${seconds} & echo ready; wait` },
    });
    await once(job.stdout, 'data');
    expect(processesWith(seconds)).not.toEqual([]);
    job.kill('SIGKILL');
    if (kind === 'container') {
      const noted = z.object({ process: Identity });
      const client = noted.parse(
        JSON.parse(readFileSync(join(options.cleanupRecords, 'sandbox.json'), 'utf8')),
      ).process;
      process.kill(client.pid, 'SIGKILL');
    }

    await reap(options.cleanupRecords);
    await expect.poll(() => processesWith(seconds)).toEqual([]);
    if (kind === 'container') expect(containers(options.name)).toEqual([]);
    await reap(options.cleanupRecords);
  });
});

test.each(inThisSuite('host', 'container'))('%s: commands end, and say why, if the supervisor dies', async (kind) => {
  const { sh, sandbox } = await machine(kind).open();
  expect(sandbox.died()).toBe(false);
  const lost = { signal: 'SIGKILL', stderr: expect.stringContaining('The sandbox has ended.') };
  expect(await sh('kill -KILL $PPID; sleep 600')).toMatchObject(lost);
  expect(sandbox.died()).toBe(true);
  expect(await sh('true')).toMatchObject(lost);
});

// All kinds in one test, so that the grace period is waited out once.
test('stop ends an agent that ignores SIGTERM, with its grandchildren, and the sandbox carries on', async () => {
  const stopped = KINDS.map(async (kind) => {
    const { sandbox, sh } = await machine(kind).open();
    const seconds = uniqueSeconds();
    const script = `trap '' TERM; setsid sh -c 'env -i sleep $0 & echo ready; wait' $0 & wait`;
    const agent = await sandbox.spawn(['sh', '-c', script, seconds]);
    await once(agent.stdout, 'data');
    await agent.stop();
    return { kind, exit: await agent.exit, left: processesWith(seconds), next: (await sh('echo next')).stdout };
  });
  expect(await Promise.all(stopped)).toEqual(
    KINDS.map((kind) => ({ kind, exit: { code: null, signal: 'SIGKILL' }, left: [], next: 'next\n' })),
  );
});

test.each(KINDS)('the check passes for a working %s sandbox', async (kind) => {
  machine(kind);
  await expect(checkSandbox(settingsFor(kind))).resolves.toBeUndefined();
});

test.each(KINDS)('the check names what %s lacks', async (kind) => {
  const remedy = {
    host: 'sudo apt-get install bubblewrap',
    container: 'sudo apt-get install podman',
    none: 'Install git',
  }[kind];
  const { home } = machine(kind);
  const settings = settingsFor(kind);
  vi.stubEnv('PATH', home);
  await expect(checkSandbox(settings)).rejects.toThrow(remedy);
});

test.each(inThisSuite('container'))('the check names the remedy for a missing %s image', async () => {
  machine('container');
  await expect(checkSandbox(settingsFor('container', { image: 'localhost/absent' }))).rejects.toThrow(
    'podman build -t localhost/absent',
  );
});
