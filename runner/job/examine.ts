// Finds out whether an agent's work can be published: whole, and passing `verify` in a fresh clone.
import { posix } from 'node:path';
import { clip } from '../../src/protocol/text.ts';
import { isDiskFull, saysDiskFull } from '../system/disk.ts';
import { BadWork } from '../workspace/bundle.ts';
import type { Checkout } from '../workspace/clone.ts';
import { pathsIn } from '../workspace/git.ts';
import { describe } from '../workspace/litter.ts';
import { type Committed, HookFailure, Workspace } from '../workspace/workspace.ts';
import { type AgentJob, commandsOf, type JobEnvironment } from './environment.ts';
import { checkFresh, type FreshRun } from './fresh.ts';
import { gather, type Gathered } from './gather.ts';
import { excessIn } from './limits.ts';

export interface Examined {
  /** Null if nothing could be committed. */
  gathered: Gathered | null;
  /** Branches, stashes and the like that have work which the commits lack. */
  strays: string[];
  verify: 'passed' | 'failed' | 'none';
  /** Why `verify` failed. */
  failure: string | null;
  /** Why the work, which may be right as it stands in the workspace, cannot be published. */
  problem: string | null;
  /** The repository's hooks refused it, and it was committed all the same so as not to be lost. */
  skippedHooks: boolean;
}

const NOTHING: Examined = {
  gathered: null,
  strays: [],
  verify: 'none',
  failure: null,
  problem: null,
  skippedHooks: false,
};

export class Examiner {
  readonly workspace: Workspace;
  readonly #job: AgentJob;
  readonly #environment: JobEnvironment;
  readonly #checkout: Checkout;
  /** New files that Sluice committed because the agent had left them, and those of them that `verify` writes. */
  readonly #added = new Set<string>();
  #byVerify: string[] = [];
  #last: { head: string; gathered: Gathered } | null = null;
  #passed: string | null = null;

  constructor(job: AgentJob, environment: JobEnvironment, checkout: Checkout) {
    this.workspace = new Workspace(environment.sandbox, checkout);
    this.#job = job;
    this.#environment = environment;
    this.#checkout = checkout;
  }

  /** For work that the agent did not finish: it is committed and gathered, and not verified. */
  save(message: string): Promise<Examined> {
    return orProblem(async () => {
      const excess = excessIn(this.#job);
      const shed = excess?.bound === 'disk' ? await this.workspace.shedBulk() : [];
      if (excess && shed.length > 0) excess.message += `\nRemoved to make room: ${clip(shed.join(', '), 1000)}`;
      const committed = await this.workspace.commit(message).catch((error: unknown) => {
        // A hook may be the very thing that passed the limit.
        if (error instanceof HookFailure || excess) return null;
        throw error;
      });
      const found = await this.#gather(committed ?? (await this.workspace.commit(message, 'skip')));
      return { ...found, skippedHooks: committed === null };
    });
  }

  /** For work that the agent says is done. */
  examine(message: string, signal: AbortSignal): Promise<Examined> {
    return orProblem(async () => {
      const committed = await this.workspace.commit(message);
      const found = await this.#gather(committed);
      const { verify: command } = commandsOf(this.#job);
      // An agent that finds nothing to change is not pressed to invent something. The workflow parks its issue.
      if (found.problem || !found.gathered.hasChange || !command) return found;

      const ran = await this.#verify(found.gathered, command, signal, [...this.#added]);
      if (ran && ran.code !== 0) return { ...found, ...(await this.#diagnose(ran, command, signal)) };
      const output = await this.#unlikeTrackedFiles(ran?.written ?? []);
      const cleaner = output.length > 0 ? await this.#withoutOutput(committed, output, command, signal) : null;
      const passing = cleaner ?? (await this.#gather(committed));
      this.#passed = passing.gathered.checkout.start;
      return { ...passing, verify: 'passed' };
    });
  }

  async #gather(committed: Committed): Promise<Examined & { gathered: Gathered }> {
    const { head, strays, added } = committed;
    for (const path of added) this.#added.add(path);
    if (this.#last?.head !== head || this.#last.gathered.problems.length > 0 || committed.editedSubmodule) {
      // Gathering writes the job's bundle, so a half-finished one must not pass for the last.
      this.#last = null;
      this.#last = {
        head,
        gathered: await gather(this.#job, this.workspace, this.#checkout, committed, this.#byVerify),
      };
    }
    const { gathered } = this.#last;
    const { branch } = this.#checkout;
    const mayBeTheWork = gathered.hasChange ? strays.filter((name) => name === `${branch}-earlier`) : strays;
    const elsewhere =
      mayBeTheWork.length > 0
        ? [
            `Only what is checked out is published, as ${branch}. There is other work in: ${mayBeTheWork.join(', ')}. Bring that in, or delete it.`,
          ]
        : [];
    return { ...NOTHING, gathered, strays, problem: [...gathered.problems, ...elsewhere].join('\n') || null };
  }

  /** Null if this very commit has passed before. */
  async #verify(
    { checkout }: Gathered,
    command: string,
    signal: AbortSignal,
    watch: string[],
  ): Promise<FreshRun | null> {
    if (checkout.start === this.#passed) return null;
    const { settings, workspace } = this.#job.order;
    // These sandboxes share the machine's ports, which the agent's own services hold.
    const hasServices = settings.sandbox === 'none' || (settings.sandbox === 'host' && process.platform === 'darwin');
    const ran = await checkFresh({ ...this.#job, signal }, checkout, { name: 'verify', command, watch, hasServices });
    if (ran.code !== 0 && isDiskFull(workspace)) throw new Error('ENOSPC: the disk is full.');
    return ran;
  }

  /** Some projects track generated code, and a new file beside others of its kind is meant to be committed. */
  async #unlikeTrackedFiles(paths: string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const kindOf = (path: string): string => `${posix.dirname(path)}/*${posix.extname(path)}`;
    const tracked = new Set((await pathsIn(this.#checkout.mirror, this.#checkout.start)).map(kindOf));
    return paths.filter((path) => !tracked.has(kindOf(path)));
  }

  /**
   * An agent that runs `verify` itself leaves its output behind. But a formatter also rewrites real work, so the files
   * are left out only if `verify` passes without them, and makes each again.
   */
  async #withoutOutput(
    committed: Committed,
    written: string[],
    command: string,
    signal: AbortSignal,
  ): Promise<(Examined & { gathered: Gathered }) | null> {
    const known = this.#byVerify;
    [this.#byVerify, this.#last] = [[...known, ...written], null];
    const found = await this.#gather(committed);
    const ran = found.gathered.hasChange ? await this.#verify(found.gathered, command, signal, written) : null;
    if (ran?.code === 0 && ran.written.length === written.length) return found;
    [this.#byVerify, this.#last] = [known, null];
    return null;
  }

  /** Tells a change that is wrong from one that is only incomplete, by running `verify` where the agent did. */
  async #diagnose(fresh: FreshRun, command: string, signal: AbortSignal): Promise<Partial<Examined>> {
    const failed = { verify: 'failed', failure: fresh.explanation } as const;
    if (fresh.code === null) return failed;
    const uncommitted = await this.workspace.uncommitted();
    this.#job.log.line("[sluice] In the agent's workspace:");
    const { code } = await this.#environment.run('verify', command, { signal });
    await this.workspace.ignoreGenerated('verify');
    if (code !== 0) return failed;

    const leftOut = this.#last?.gathered.leftOut.map(describe) ?? [];
    const problem = [
      'verify passes in your workspace, but not in a fresh clone of your commits, which is all that is published.',
      uncommitted.length > 0 &&
        `You made these files, and git ignores them. Use "git add --force" on those that belong to the change: ${clip(uncommitted.join(', '), 1200)}`,
      leftOut.length > 0 && `These are never published: ${clip(leftOut.join(', '), 800)}`,
      'Anything that you installed or changed outside the repository is missing there too.',
      `In the fresh clone, ${fresh.explanation}`,
    ];
    return { ...failed, problem: problem.filter(Boolean).join('\n') };
  }
}

async function orProblem(examine: () => Promise<Examined>): Promise<Examined> {
  try {
    return await examine();
  } catch (error) {
    if (!(error instanceof BadWork) || saysDiskFull(error)) throw error;
    return { ...NOTHING, problem: error.message };
  }
}
