// One lease's time in a job process: from the fetch to the output in its journal.
import type { ChildProcess } from 'node:child_process';
import { SECOND } from '../../src/protocol/duration.ts';
import type { StartPermit, Lease } from '../../src/protocol/job.ts';
import { type JournalEntry, filesOf, readJournal } from '../job/journal.ts';
import type { Order, Source } from '../job/order.ts';
import { endTree, identify } from '../system/processes.ts';
import { reap } from '../sandbox/cleanup.ts';
import type { Tips } from '../workspace/mirror.ts';
import { buildOrderOf, type Context } from './context.ts';
import { follow } from './follow.ts';
import type { Access } from './remote.ts';
import { BaseRewritten, bringsBack, fetchTips, sourceOf } from './source.ts';

/** How long a cancelled job has to end its agent and save its commits. */
const WIND_DOWN_MS = 10 * SECOND;

export class JobProcess {
  readonly #context: Context;
  readonly #lease: Lease;
  readonly #access: Access;
  readonly #folder: string;
  #child: ChildProcess | null = null;
  #tips: Tips | null = null;
  #killing: NodeJS.Timeout | undefined;

  constructor(context: Context, lease: Lease, access: Access) {
    this.#context = context;
    this.#lease = lease;
    this.#access = access;
    this.#folder = context.store.path('jobs', lease.token);
  }

  async launch(): Promise<void> {
    const { spec } = this.#lease;
    this.#child = this.#context.standby.take(filesOf(this.#folder).output);
    const source = spec.kind === 'triage' ? null : await this.#fetchSource();
    this.#send({ ...buildOrderOf(this.#context, this.#lease), kind: 'work', spec, source });
  }

  /** Whether the base or the branch has moved since the workspace was made. A forge that does not answer says no. */
  async isStale(): Promise<boolean> {
    const tips = this.#tips && (await this.#fetch().catch(() => null));
    return tips !== null && (tips.base !== this.#tips?.base || tips.branch !== this.#tips.branch);
  }

  begin(permit: StartPermit): void {
    this.#send({ kind: 'start', permit });
  }

  entries(): AsyncGenerator<JournalEntry> {
    return follow(this.#folder, this.#child, this.#context.leaving);
  }

  /** Asks the process to wind down, and ends it if it does not. */
  stop(): void {
    const pid = this.#child?.exitCode === null ? this.#child.pid : undefined;
    const root = pid === undefined ? readJournal(this.#folder)?.process : identify(pid);
    if (!root || this.#killing || identify(root.pid)?.started !== root.started) return;
    process.kill(root.pid, 'SIGTERM');
    this.#killing = setTimeout(() => void endTree(root, 0), WIND_DOWN_MS).unref();
  }

  /** Waits for the process to end, then ends whatever it left behind. */
  async close(): Promise<void> {
    this.detach();
    await Array.fromAsync(this.entries());
    clearTimeout(this.#killing);
    const { cleanupRecords, checkCleanupRecords } = filesOf(this.#folder);
    await Promise.all([reap(cleanupRecords, 0), reap(checkCleanupRecords, 0)]);
  }

  /** A started job goes on alone. Any other ends by itself. */
  detach(): void {
    if (this.#child?.connected) this.#child.disconnect();
    if (this.#context.leaving.aborted) this.#child?.unref();
  }

  async #fetch(): Promise<Tips> {
    const { spec } = this.#lease;
    return fetchTips(this.#context.store.mirror(spec.repo), await this.#access.remote(), spec);
  }

  async #fetchSource(): Promise<Source> {
    const { spec } = this.#lease;
    const mirror = this.#context.store.mirror(spec.repo);
    const tips = await this.#fetch();
    if (tips.branch && (await bringsBack(mirror, tips.branch, spec.builtOn, tips.base))) throw new BaseRewritten(spec);
    this.#tips = tips;
    return sourceOf(mirror, await this.#access.remote(), tips, tips.branch ?? tips.base);
  }

  #send(order: Order): void {
    if (this.#child?.connected) this.#child.send(order, () => {});
  }
}
