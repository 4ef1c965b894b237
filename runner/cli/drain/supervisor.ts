import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../../src/protocol/duration.ts';
import type { ScopeView } from '../../../src/protocol/views.ts';
import type { Client, Connection } from '../../system/client.ts';
import type { Runner } from '../../daemon/runner.ts';
import { Failure } from '../../system/failure.ts';
import { ACKNOWLEDGEMENT, onSignals, type Request } from '../signals.ts';
import { obstacles } from '../terminal/views.ts';
import {
  type DrainEnding,
  HALT,
  imposedEnding,
  isAtRest,
  judgeFirstRefresh,
  naturalEnding,
  supersedes,
} from './decisions.ts';
import type { Plan } from './plan.ts';
import type { Progress } from './progress.ts';
import type { Watcher } from './watcher.ts';

/** Short while a person waits for the start or the end, and longer while agents work. */
const EAGER_POLL_MS = 50;
const POLL_MS = 400;
/** How long the Worker gets to send the pull requests and comments that it still owes. */
const SETTLING_MS = 20 * SECOND;

const ANNOUNCEMENT: Partial<Record<DrainEnding, string>> = {
  stopped: 'The scope was stopped. Letting running work finish.',
  'max-cycles': 'Reached --max-cycles. Letting running work finish.',
  timeout: `Reached --timeout. ${ACKNOWLEDGEMENT.cancel}`,
};

/** Takes a drain through its phases, and ends them when a bound or a signal says so. */
export class Supervisor {
  readonly #plan: Plan;
  readonly #client: Client;
  readonly #watcher: Watcher;
  readonly #progress: Progress;
  readonly #startedAt = Date.now();
  #request: Request | null = null;
  #alarm = new AbortController();

  constructor(plan: Plan, client: Client, watcher: Watcher, progress: Progress) {
    this.#plan = plan;
    this.#client = client;
    this.#watcher = watcher;
    this.#progress = progress;
    onSignals((request) => {
      if (this.#request === 'detach') return;
      this.#request = request;
      if (!plan.run.dryRun) progress.say(ACKNOWLEDGEMENT[request]);
      this.#alarm.abort();
    });
  }

  /** Waits until the backlog has been read. Gives the ending if one comes first, and throws if the forge refuses. */
  async firstRefresh(): Promise<DrainEnding | null> {
    for (let calmAt = Date.now(); ;) {
      const view = await this.#watcher.look();
      if (!view.problems.some(({ kind }) => kind === 'outage')) calmAt = Date.now();
      const verdict = judgeFirstRefresh(view, Date.now() - calmAt);
      if (typeof verdict === 'object') throw new Failure(verdict.fault);
      const ending = this.#imposed();
      if (ending) return ending;
      if (verdict === 'ready' && (!this.#plan.run.dryRun || isAtRest(view))) return null;
      await this.#pause(EAGER_POLL_MS);
    }
  }

  /** Runs the runner until the drain ends. */
  async work(runner: Runner, connection: Connection): Promise<DrainEnding> {
    let ending: DrainEnding | null = null;
    const over = new AbortController();
    const running = runner.run(connection);
    void Promise.allSettled([running]).then(() => [over, this.#alarm].forEach((each) => each.abort()));
    try {
      while (!over.signal.aborted) {
        const view = await this.#look();
        const next = this.#imposed() ?? naturalEnding(this.#plan.bounds, view);
        if (next && supersedes(next, ending)) {
          ending = next;
          await this.#halt(runner, next);
        }
        await this.#pause(POLL_MS);
      }
    } catch (error) {
      runner.detach();
      throw error;
    } finally {
      await running;
    }
    return ending ?? 'stopped';
  }

  /** The scope's last state, once the Worker has sent what it owes or has had its time. */
  async settle(ending: DrainEnding): Promise<ScopeView> {
    for (const deadline = Date.now() + SETTLING_MS; ;) {
      const view = await this.#look();
      if (!view.busy || ending === 'drained' || this.#request === 'detach' || Date.now() >= deadline) return view;
      await this.#pause(EAGER_POLL_MS);
    }
  }

  async #halt(runner: Runner, ending: DrainEnding): Promise<void> {
    const announcement = ANNOUNCEMENT[ending];
    if (announcement) this.#progress.say(announcement);
    // The scope stops first, or a cancelled job's issue would be dispatched again at once.
    if (ending !== 'drained' && ending !== 'detached') await this.#client('stop', { name: this.#plan.name });
    runner[HALT[ending]]();
  }

  async #look(): Promise<ScopeView> {
    const view = await this.#watcher.look();
    // The runner is this process: it gives its own reasons, and the Worker has not heard of it at first.
    const held = view.held.filter(({ by }) => by !== 'runner');
    for (const obstacle of obstacles({ ...view, held })) this.#progress.sayOnce(obstacle);
    return view;
  }

  #imposed(): DrainEnding | null {
    return imposedEnding(this.#plan.bounds, this.#request, Date.now() - this.#startedAt);
  }

  /** A sleep that a signal or the runner's end cuts short. */
  async #pause(ms: number): Promise<void> {
    await sleep(ms, undefined, { signal: this.#alarm.signal }).catch(() => (this.#alarm = new AbortController()));
  }
}
