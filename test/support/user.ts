// A user's machine: a scratch home and state folder, from which the built `sluice` command is run.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { connect } from '../../runner/system/client.ts';
import { findEmbedded } from '../../runner/cli/embedded/find.ts';
import { filesOf, readJournal } from '../../runner/job/journal.ts';
import { endTree } from '../../runner/system/processes.ts';
import { reap } from '../../runner/sandbox/cleanup.ts';
import { removeFolder } from '../../runner/workspace/remove.ts';

const BIN = join(import.meta.dirname, '../../bin/sluice.js');

/** Without the folders in which this machine has agents of its own. */
export const PATH = process.env
  .PATH!.split(delimiter)
  .filter(
    (folder) => !['claude', 'codex', 'goose', 'opencode', 'gemini'].some((name) => existsSync(join(folder, name))),
  )
  .join(delimiter);

export interface Ended {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Parses stdout, and shows stderr if that fails. */
  readonly json: ReturnType<typeof JSON.parse>;
}

export function newUser(env: Record<string, string> = {}, bin = BIN) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sluice-user-')));
  const [home, folder, stateDir] = [join(root, 'home'), join(root, 'project'), join(root, 'state')];
  for (const path of [home, folder]) mkdirSync(path);
  const running = new Set<ReturnType<typeof start>>();

  const outputs: { stderr: string }[] = [];

  function start(args: string[], more: Record<string, string> = {}) {
    const [program, ...rest] = [...user.wrapper, process.execPath, user.bin ?? bin, ...args];
    const child = spawn(program!, rest, {
      cwd: folder,
      env: { PATH, HOME: home, SLUICE_STATE_DIR: stateDir, ...user.env, ...more },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    const ended: Promise<Ended> = once(child, 'close').then(([code]) => {
      running.delete(started);
      return {
        code,
        ...output,
        get json() {
          if (output.stdout === '') throw new Error(`sluice ${args[0]} printed no JSON:\n${output.stderr}`);
          return JSON.parse(output.stdout);
        },
      };
    });
    const started = {
      pid: child.pid!,
      output,
      ended,
      /** To its whole process group, as a terminal does. */
      signal: (signal: NodeJS.Signals) => (running.has(started) && process.kill(-child.pid!, signal), ended),
      /** Resolves to the first match in what it has printed. */
      async sees(pattern: RegExp): Promise<RegExpExecArray> {
        for (;;) {
          const match = pattern.exec(output.stderr + output.stdout);
          if (match) return match;
          if (!running.has(started)) throw new Error(`It ended without printing ${pattern}:\n${output.stderr}`);
          await new Promise((resolve) => setTimeout(resolve, 25));
        }
      },
    };
    running.add(started);
    outputs.push(output);
    return started;
  }

  const inRunners = (area: string) =>
    (existsSync(join(stateDir, 'runners')) ? readdirSync(join(stateDir, 'runners')) : [])
      .map((runner) => join(stateDir, 'runners', runner, area))
      .flatMap((path) => (existsSync(path) ? readdirSync(path).map((name) => join(path, name)) : []));

  const user = {
    env: { ...env },
    /** Another build of the command, for as long as it is set. */
    bin: undefined as string | undefined,
    /** A program that starts the command, with its arguments. */
    wrapper: [] as string[],
    home,
    folder,
    stateDir,
    start,
    sluice: (args: string[], more?: Record<string, string>) => start(args, more).ended,
    configure: (toml: string) => writeFileSync(join(folder, 'sluice.toml'), toml),
    /** The paths in one area (`jobs`, `workspaces`, `logs`, ...) of all its runners. */
    inRunners,
    /** The API of its running embedded Worker. */
    worker() {
      const { url, adminToken } = findEmbedded(stateDir)!;
      return { url, adminToken, client: connect({ url, token: adminToken }) };
    },
    /** What its commands have said, for a test that fails. */
    transcript: () => outputs.map(({ stderr }) => stderr).join('\n'),
    /** What the embedded Worker has logged. */
    workerLog: () =>
      existsSync(join(stateDir, 'embedded/worker.log'))
        ? readFileSync(join(stateDir, 'embedded/worker.log'), 'utf8')
        : '',
    async close() {
      await Promise.all([...running].map((each) => each.signal('SIGKILL')));
      for (const job of inRunners('jobs')) {
        const entry = readJournal(job);
        if (entry) await endTree(entry.process, 0);
        await reap(filesOf(job).cleanupRecords, 0);
      }
      await removeFolder(root);
    },
  };
  return user;
}

export type User = ReturnType<typeof newUser>;
