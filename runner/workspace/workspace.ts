// A clone once the agent may have touched it. From then on git runs there only through the sandbox.
import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { MINUTE } from '../../src/protocol/duration.ts';
import { clip, tail } from '../../src/protocol/text.ts';
import { Sha } from '../../src/protocol/vocabulary.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { BadWork, BUNDLE_LIMIT, TOO_LARGE } from './bundle.ts';
import type { Checkout } from './clone.ts';
import { records } from './git.ts';
import { BUNDLE, COMMIT, IGNORE_GENERATED, MERGE_BASE, RESUME } from './scripts.ts';
import { exitCode } from './shell.ts';

const STEP_TIMEOUT_MS = 10 * MINUTE;
const REPLY_LIMIT = 2 ** 20;

export type Committed =
  | { kind: 'committed'; head: string; changed: boolean; differsFromBase: boolean }
  /** Nothing was committed. The problem is worded so that the agent can act on it. */
  | { kind: 'problem'; problem: string };

export class Workspace {
  readonly #sandbox: Sandbox;
  readonly #checkout: Checkout;

  constructor(sandbox: Sandbox, checkout: Checkout) {
    this.#sandbox = sandbox;
    this.#checkout = checkout;
  }

  /** Keeps all that is uncommitted now out of later commits. For after `setup`, or a `verify` that followed a commit. */
  async ignoreGenerated(): Promise<void> {
    await this.#lines(IGNORE_GENERATED);
  }

  /** Merges the base in, and returns the paths whose conflicts are left for the agent. */
  mergeBase(): Promise<string[]> {
    return this.#lines(MERGE_BASE);
  }

  /** Brings an earlier job's clone up to this job's base and start. Returns the paths in conflict. */
  resume(): Promise<string[]> {
    return this.#lines(RESUME);
  }

  /** Commits what the agent left uncommitted, and leaves the branch checked out at the result. */
  async commit(message: string): Promise<Committed> {
    try {
      const [kind, ...lines] = await this.#lines(COMMIT, message.replaceAll('\0', ''));
      if (kind === 'rebase') throw new BadWork('A rebase is unfinished. Continue or abort it.');
      if (kind === 'conflicts') {
        const paths = clip([...new Set(lines)].join(', '), 1000);
        throw new BadWork(`Conflicts are unresolved in ${paths}. Resolve them, then "git add" or "git rm" each file.`);
      }
      const [head = '', tree, startTree, baseTree] = lines;
      if (!Sha.safeParse(head).success) throw new BadWork('Git named no commit in the workspace.');
      return { kind: 'committed', head, changed: tree !== startTree, differsFromBase: tree !== baseTree };
    } catch (error) {
      if (error instanceof BadWork) return { kind: 'problem', problem: error.message };
      throw error;
    }
  }

  /** Writes the new commits to `file`, which the sandbox should not reach. With none, it writes nothing: false. */
  async bundle(file: string): Promise<boolean> {
    const draft = `${file}.new`;
    let size = 0;
    async function* limited(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      for await (const chunk of chunks) {
        size += chunk.length;
        if (size > BUNDLE_LIMIT) throw new BadWork(TOO_LARGE);
        yield chunk;
      }
    }
    try {
      await this.#run(BUNDLE, '', (stdout) => pipeline(limited(stdout), createWriteStream(draft, { flush: true })));
      if (size > 0) await rename(draft, file);
      return size > 0;
    } finally {
      await rm(draft, { force: true });
    }
  }

  async #lines(script: string, message = ''): Promise<string[]> {
    const chunks: Buffer[] = [];
    let size = 0;
    await this.#run(script, message, async (stdout) => {
      for await (const chunk of stdout) {
        if (size < REPLY_LIMIT) chunks.push(chunk);
        size += chunk.length;
      }
    });
    return records(Buffer.concat(chunks).toString());
  }

  async #run(script: string, message: string, read: (stdout: AsyncIterable<Buffer>) => Promise<void>): Promise<void> {
    const { start, base, branch } = this.#checkout;
    // The next agent is starting just as this one's work is gathered, and should get the processor first.
    const child = await this.#sandbox.spawn([
      'nice',
      'sh',
      '-c',
      script,
      'sh',
      start,
      base.sha,
      base.name,
      branch ?? '',
      message,
    ]);
    let errors = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (errors = tail(errors + text, 1500)));
    child.stdin.end();
    const [code] = await Promise.all([
      exitCode(child, AbortSignal.timeout(STEP_TIMEOUT_MS)),
      read(child.stdout).catch(async (error: unknown) => {
        await child.stop();
        throw error;
      }),
    ]);
    if (code !== 0)
      throw new BadWork(`Git ${code === null ? 'was stopped' : 'failed'} in the workspace: ${errors.trim()}`);
  }
}
