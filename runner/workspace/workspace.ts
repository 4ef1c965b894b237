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
import { storeLfsObject } from './lfs.ts';
import * as scripts from './scripts.ts';
import { exitCode } from './shell.ts';

const STEP_TIMEOUT_MS = 10 * MINUTE;
const REPLY_LIMIT = 2 ** 20;

export interface Committed {
  head: string;
  /** New files that the agent had left uncommitted. */
  added: string[];
  /** What `setup` or `verify` made of tracked files, each as its content's id, a space and its path. */
  generated: string[];
  /** Branches, stashes and other places that have work which the head lacks. */
  strays: string[];
  editedSubmodule: boolean;
}

/** The repository's own hooks would not let the commit be made. */
export class HookFailure extends BadWork {}

/** Its methods throw `BadWork`, worded so that the agent can act on it. */
export class Workspace {
  readonly #sandbox: Sandbox;
  readonly #checkout: Checkout;

  constructor(sandbox: Sandbox, checkout: Checkout) {
    this.#sandbox = sandbox;
    this.#checkout = checkout;
  }

  /** Keeps all that is uncommitted now out of later commits. `verify` must have followed a commit. */
  async ignoreGenerated(by: 'setup' | 'verify'): Promise<void> {
    await this.#lines(by === 'setup' ? scripts.AFTER_SETUP : scripts.AFTER_VERIFY);
  }

  /** Merges the base in, after `kept`, an earlier job's unpushed commit. Returns the paths in conflict. */
  mergeBase(kept?: string): Promise<string[]> {
    return this.#lines(scripts.MERGE_BASE, ...(kept ? [kept] : []));
  }

  /** Applies an earlier job's unpushed work as uncommitted changes. Returns the paths in conflict. */
  applyKept(start: string, head: string): Promise<string[]> {
    return this.#lines(scripts.APPLY_KEPT, start, head);
  }

  /** Brings an earlier job's clone up to this job's base and start. Returns the paths in conflict. */
  resume(): Promise<string[]> {
    return this.#lines(scripts.RESUME);
  }

  /** For a clone that took too much of the disk: keeps that out of the next commit. Gives what it removed. */
  shedBulk(): Promise<string[]> {
    return this.#lines(scripts.SHED_BULK);
  }

  /** Commits what the agent left uncommitted, and leaves the branch checked out at the result. */
  async commit(message: string, hooks: 'run' | 'skip' = 'run'): Promise<Committed> {
    const [kind, ...lines] = await this.#lines(scripts.COMMIT, message.replaceAll('\0', ''), hooks);
    if (kind === 'rebase') throw new BadWork('A rebase is unfinished. Continue or abort it.');
    if (kind === 'conflicts') {
      const paths = clip([...new Set(lines)].join(', '), 1000);
      throw new BadWork(`Conflicts are unresolved in ${paths}. Resolve them, then "git add" or "git rm" each file.`);
    }
    if (kind === 'hooks') {
      const output = tail(lines.join('\n'), 4000);
      throw new HookFailure(
        `The repository's hooks refused to commit what you left. Mend that, and commit it yourself.\n${output}`,
      );
    }
    const head = Sha.safeParse(lines[0]).data;
    if (!head) throw new BadWork('Git named no commit in the workspace.');
    const tagged = (tag: string): string[] =>
      lines.filter((line) => line.startsWith(`${tag} `)).map((line) => line.slice(tag.length + 1));
    return {
      head,
      added: tagged('added'),
      generated: tagged('generated'),
      strays: tagged('stray'),
      editedSubmodule: tagged('submodule').length > 0,
    };
  }

  /** Writes the new commits to `file`, which the sandbox should not reach. With none, it writes nothing: false. */
  bundle(file: string): Promise<boolean> {
    return this.#save(file, scripts.BUNDLE);
  }

  /** Copies an LFS object into the mirror, if the clone has it whole. */
  exportLfsObject(oid: string): Promise<void> {
    return this.#run(scripts.LFS_OBJECT, [oid], (stdout) => storeLfsObject(this.#checkout.mirror, oid, stdout));
  }

  /** The paths that the agent made and git ignores. */
  uncommitted(): Promise<string[]> {
    return this.#lines(scripts.UNCOMMITTED);
  }

  /** Writes the small files among `paths` to the tar archive `file`. With none, it writes nothing: false. */
  archive(file: string, paths: string[]): Promise<boolean> {
    return this.#save(file, scripts.ARCHIVE, paths);
  }

  async #save(file: string, script: string, args: string[] = []): Promise<boolean> {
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
      await this.#run(script, args, (stdout) => pipeline(limited(stdout), createWriteStream(draft, { flush: true })));
      if (size > 0) await rename(draft, file);
      return size > 0;
    } finally {
      await rm(draft, { force: true });
    }
  }

  async #lines(script: string, ...args: string[]): Promise<string[]> {
    const chunks: Buffer[] = [];
    let size = 0;
    await this.#run(script, args, async (stdout) => {
      for await (const chunk of stdout) {
        if (size < REPLY_LIMIT) chunks.push(chunk);
        size += chunk.length;
      }
    });
    return records(Buffer.concat(chunks).toString());
  }

  async #run(script: string, args: string[], read: (stdout: AsyncIterable<Buffer>) => Promise<void>): Promise<void> {
    const { start, base, branch } = this.#checkout;
    // The next agent is starting just as this one's work is gathered, and should get the processor first.
    const command = ['nice', 'sh', '-c', script, 'sh', start, base.sha, base.name, branch ?? '', ...args];
    const child = await this.#sandbox.spawn(command);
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
