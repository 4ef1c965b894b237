import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { findEmbedded } from '../../../../runner/cli/embedded/find.ts';
import { pathsIn } from '../../../../runner/cli/embedded/state.ts';
import { isAlive } from '../../../../runner/system/processes.ts';
import { ask, probeIn, scratch, start } from './probe.ts';

const workerdOf = ({ stateDir }) => JSON.parse(readFileSync(pathsIn(stateDir).workerd, 'utf8'));
const parentOf = ({ pid }) => Number(execFileSync('ps', ['-o', 'ppid=', '-p', String(pid)]));

/** A command that leads its process group, as in a terminal, and that closes when its stdin ends. */
async function command(options) {
  const script = `
    import { startEmbedded } from ${JSON.stringify(new URL('../../../../runner/cli/embedded/start.ts', import.meta.url))};
    process.on('SIGINT', () => console.log('interrupted'));
    const embedded = await startEmbedded(${JSON.stringify(options)});
    console.log(embedded.url);
    process.stdin.on('end', embedded.close).resume();`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], { env: {}, detached: true });
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await lines.next()).value;
  return { child, nextLine, url: await nextLine() };
}

test('Ctrl-C leaves the Worker serving; closing leaves no process; nothing is printed', async () => {
  const options = probeIn(scratch());
  const running = await command(options);
  const [stderr, exit, workerd] = [text(running.child.stderr), once(running.child, 'exit'), workerdOf(options)];

  process.kill(-running.child.pid, 'SIGINT');
  expect(await running.nextLine()).toBe('interrupted');
  await ask(running, '/log', 'not for the terminal');
  expect(workerdOf(options)).toEqual(workerd);

  running.child.stdin.end();
  expect(await exit).toEqual([0, null]);
  expect(await running.nextLine()).toBeUndefined();
  expect(await stderr).toBe('');
  expect(isAlive(workerd)).toBe(false);
});

test('kill -9 of the command ends workerd too, and loses no row', async () => {
  const options = probeIn(scratch());
  const running = await command(options);
  const workerd = workerdOf(options);
  await ask(running, '/sql', "INSERT INTO notes VALUES ('kept')");

  running.child.kill('SIGKILL');
  await expect.poll(() => isAlive(workerd)).toBe(false);
  expect(findEmbedded(options.stateDir)).toBeNull();
  expect(await ask(await start(options), '/sql', 'SELECT * FROM notes')).toEqual([{ text: 'kept' }]);
});

test('a workerd that lost both of its parents is ended by the next start', async () => {
  const options = probeIn(scratch());
  const { child } = await command(options);
  const orphan = workerdOf(options);
  child.kill('SIGSTOP');
  process.kill(parentOf(orphan), 'SIGKILL');
  child.kill('SIGKILL');
  await once(child, 'exit');
  expect(isAlive(orphan)).toBe(true);

  await start(options);
  expect(isAlive(orphan)).toBe(false);
});

test.each([
  ['workerd', ({ pid }) => pid],
  ['miniflare', parentOf],
])('when %s dies, the Worker comes back at the same address and ticks', async (_name, pidOf) => {
  const options = probeIn(scratch());
  const embedded = await start(options);
  const first = workerdOf(options);
  process.kill(pidOf(first), 'SIGKILL');

  await expect.poll(() => workerdOf(options).pid).not.toBe(first.pid);
  await expect.poll(async () => (await ask(embedded, '/seen')).ticks).toBeGreaterThan(0);
  expect(isAlive(first)).toBe(false);
});
