// A user's machine in a scratch folder, and jobs on it.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { inject, onTestFinished, vi } from 'vitest';
import { openSandbox } from '../../../runner/sandbox/open.ts';
import type { Sandbox, SandboxOptions, SpawnOptions } from '../../../runner/sandbox/sandbox.ts';
import { RunnerSettings } from '../../../runner/system/settings.ts';
import { PODMAN_ENV, testImage } from '../../support/podman.ts';

export type Kind = RunnerSettings['sandbox'];
export type Choices = Partial<Omit<SandboxOptions, 'settings'>> & { settings?: Partial<RunnerSettings> };

/** Those of the kinds that this suite tests. `npm test` needs no container engine, and `test:slow` covers the rest. */
export const inThisSuite = (...kinds: Kind[]) => kinds.filter((kind) => inject('sandboxes').includes(kind));

let image: string | undefined;

export function settingsFor(kind: Kind, more: Partial<RunnerSettings> = {}) {
  const engine = kind === 'container' && { engine: 'podman', image: (image ??= testImage()) };
  return RunnerSettings.parse({ sandbox: kind, ...engine, ...more });
}

export function write(path: string, content: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode: 0o755 });
  return path;
}

/** The state folder is inside the home, and its path is awkward and too long for a unix socket. */
export function machine(kind: Kind) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sluice-sandbox-')));
  const home = join(root, 'user');
  const stateDir = join(home, `it's [a], "state" ${'long'.repeat(25)}`);
  mkdirSync(stateDir, { recursive: true });
  for (const [name, value] of Object.entries({ ...PODMAN_ENV, HOME: home })) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true, force: true });
  });

  function options({ settings, ...choices }: Choices = {}): SandboxOptions {
    const name = `sluice-api-issue-12-${randomUUID().slice(0, 8)}`;
    const job = join(stateDir, name);
    return {
      settings: settingsFor(kind, settings),
      folders: { repo: join(job, 'repo'), home: join(job, 'home'), tmp: join(job, 'tmp') },
      needs: { hosts: [], programs: [] },
      readable: [],
      stateDir,
      name,
      cleanupRecords: join(job, 'cleanup'),
      ...choices,
    };
  }

  async function open(choices?: Choices) {
    const job = options(choices);
    const sandbox = await openSandbox(job);
    onTestFinished(() => sandbox.close());
    const sh = (script: string, ...args: string[]) => run(sandbox, ['sh', '-c', script, 'sh', ...args]);
    return { ...job, sandbox, sh };
  }

  return { root, home, stateDir, options, open };
}

export async function run(sandbox: Sandbox, command: string[], options?: SpawnOptions) {
  const child = await sandbox.spawn(command, options);
  child.stdin.end();
  const [stdout, stderr, exit] = await Promise.all([text(child.stdout), text(child.stderr), child.exit]);
  return { stdout, stderr, ...exit };
}

/** Resolves to the port of a server on the machine's loopback. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** The machine's processes, in any sandbox or none, that have `word` on their command line. */
export function processesWith(word: string) {
  return readdirSync('/proc')
    .filter(Number)
    .filter((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(word);
      } catch {
        return false;
      }
    });
}

/** A number of seconds to sleep that no other process has on its command line. */
export const uniqueSeconds = () => `600.${String(Math.random()).slice(2)}`;
