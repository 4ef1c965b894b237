// The one way that git runs outside the sandbox. It is never pointed at a folder that an agent could have written.
import { spawn } from 'node:child_process';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { type Author, SLUICE_AUTHOR } from '../../src/protocol/commits.ts';
import { MINUTE, formatDuration } from '../../src/protocol/duration.ts';
import { tail } from '../../src/protocol/text.ts';
import { Failure } from '../system/failure.ts';

const TIMEOUT_MS = 10 * MINUTE;
const OUTPUT_LIMIT = 64 * 2 ** 20;

const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.fsync=committed,reference',

  'gc.auto=0',
  'maintenance.auto=false',
].flatMap((setting) => ['-c', setting]);

/** Of git's own variables, only those that say how to reach a forge are inherited. The rest redirect or trace it. */
const INHERITED = /^(?!GIT_)|^GIT_(SSL_|SSH|PROXY_|HTTP_|EXEC_PATH$)/;

export class GitError extends Failure {
  readonly status: number | null;
  /** What git printed on stderr. */
  readonly detail: string;

  constructor(command: string, status: number | null, detail: string) {
    super(`git ${command} failed: ${detail}`);
    this.status = status;
    this.detail = detail;
  }
}

export interface GitOptions {
  input?: string | AsyncIterable<Buffer>;
  env?: Record<string, string>;
  /** Settings for this call. They travel in the environment, so they may hold a secret. */
  config?: [key: string, value: string][];
  /** Read the machine's git configuration too: its proxy, credentials, identity and keys. */
  machine?: boolean;
  timeoutMs?: number;
}

function environment(gitDir: string, { env, config = [], machine = false }: GitOptions): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => INHERITED.test(name) || (machine && name.startsWith('GIT_CONFIG_')),
  );
  const given = machine ? Number(process.env.GIT_CONFIG_COUNT ?? 0) : 0;
  const settings = config.flatMap(([key, value], index): [string, string][] => [
    [`GIT_CONFIG_KEY_${given + index}`, key],
    [`GIT_CONFIG_VALUE_${given + index}`, value],
  ]);
  return {
    ...Object.fromEntries([...inherited, ...settings]),
    ...(machine ? {} : { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' }),
    GIT_CONFIG_COUNT: String(given + config.length),
    GIT_DIR: gitDir,
    GIT_LITERAL_PATHSPECS: '1',
    GIT_TERMINAL_PROMPT: '0',
    GIT_ASKPASS: '',
    GCM_INTERACTIVE: 'never',
    SSH_ASKPASS_REQUIRE: 'never',
    LC_ALL: 'C',
    ...env,
  };
}

/** Git's output as it comes. Throws a `GitError` at the end if git failed; leaving early ends git. */
export async function* gitStream(gitDir: string, args: string[], options: GitOptions = {}): AsyncGenerator<Buffer> {
  const { input = '', timeoutMs = TIMEOUT_MS } = options;
  // A session of its own has no terminal to prompt on, and its helpers can be ended with it.
  const child = spawn('git', [...SETTINGS, ...args], { cwd: '/', env: environment(gitDir, options), detached: true });
  let detail = '';
  const note = (text: string): void => void (detail = tail(detail + text, 1500));
  const closed = new Promise<number | null>((resolve) => child.on('close', resolve));
  const stop = (): void => {
    try {
      if (child.pid && child.exitCode === null) process.kill(-child.pid);
    } catch {
      // It has just ended by itself.
    }
  };
  const timer = setTimeout(() => {
    note(`\nno result after ${formatDuration(timeoutMs)}`);
    stop();
  }, timeoutMs);
  child.on('error', (error) => note(`${error.message}. Is git installed?`));
  child.stderr.setEncoding('utf8').on('data', note);
  // If git stops reading, its exit status says why.
  pipeline(Readable.from(input), child.stdin).catch(() => {});
  try {
    yield* child.stdout as AsyncIterable<Buffer>;
    const status = await closed;
    if (status !== 0) throw new GitError(args[0] ?? '', status, detail.trim());
  } finally {
    clearTimeout(timer);
    stop();
  }
}

export async function gitBytes(gitDir: string, args: string[], options?: GitOptions): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of gitStream(gitDir, args, options)) {
    size += chunk.length;
    if (size > OUTPUT_LIMIT) throw new GitError(args[0] ?? '', null, 'it printed more than 64 MB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Git's output without its last newline. */
export async function git(gitDir: string, args: string[], options?: GitOptions): Promise<string> {
  return (await gitBytes(gitDir, args, options)).toString().replace(/\n$/, '');
}

/** For commands that say "no" with status 1, which gives null. */
export async function gitQuery(gitDir: string, args: string[], options?: GitOptions): Promise<string | null> {
  try {
    return await git(gitDir, args, options);
  } catch (error) {
    if (error instanceof GitError && error.status === 1) return null;
    throw error;
  }
}

export const records = (output: string | null, separator = '\n'): string[] =>
  (output ?? '').split(separator).filter(Boolean);

export async function isAncestor(gitDir: string, ancestor: string, commit: string): Promise<boolean> {
  return (await gitQuery(gitDir, ['merge-base', '--is-ancestor', ancestor, commit])) !== null;
}

export async function mergeBases(gitDir: string, a: string, b: string): Promise<string[]> {
  return records(await gitQuery(gitDir, ['merge-base', '--all', a, b]));
}

export async function hasCommit(gitDir: string, sha: string): Promise<boolean> {
  return (await gitQuery(gitDir, ['rev-parse', '--quiet', '--verify', `${sha}^{commit}`])) !== null;
}

/** One path of a diff. A side that lacks the path has the mode `000000`. */
export interface DiffEntry {
  path: string;
  old: { mode: string; id: string };
  mode: string;
  id: string;
}

/** Names one content of one path. */
export const versionOf = ({ id, path }: DiffEntry): string => `${id} ${path}`;

export const MODE = { absent: '000000', link: '120000', submodule: '160000' };
export const RAW_DIFF = ['--raw', '-r', '-z', '--no-abbrev', '--no-renames', '--ignore-submodules=none'];

/** Reads the output of a command that was given `RAW_DIFF`. */
export const diffEntries = (raw: string): DiffEntry[] =>
  [...raw.matchAll(/:(\d{6}) (\d{6}) (\w+) (\w+) \w+\0([^\0]+)\0/g)].map(
    ([, oldMode = '', mode = '', oldId = '', id = '', path = '']) => ({
      path,
      old: { mode: oldMode, id: oldId },
      mode,
      id,
    }),
  );

export async function diff(gitDir: string, from: string, to: string): Promise<DiffEntry[]> {
  return from === to ? [] : diffEntries(await git(gitDir, ['diff-tree', ...RAW_DIFF, from, to]));
}

/** The path of every file of a commit. */
export async function pathsIn(gitDir: string, commit: string): Promise<string[]> {
  return records(await git(gitDir, ['ls-tree', '-r', '-z', '--name-only', commit]), '\0');
}

export const objectFormat = (sha: string): string => `--object-format=${sha.length === 64 ? 'sha256' : 'sha1'}`;

/** The machine's own git identity, or Sluice's where it has none. */
export async function identity(gitDir: string): Promise<Author> {
  const found = await gitQuery(gitDir, ['config', '-z', '--get-regexp', '^user\\.(name|email)$'], { machine: true });
  const value = (key: string): string | undefined =>
    records(found, '\0')
      .findLast((entry) => entry.startsWith(`user.${key}\n`))
      ?.split('\n')[1];
  return { name: value('name') || SLUICE_AUTHOR.name, email: value('email') || SLUICE_AUTHOR.email };
}
