// Holds a harness to the job's limits, and keeps its record.
import type { Bound, HarnessRecord, Usage } from '../../src/protocol/result.ts';
import type { Ending, HarnessContext, Task } from './harness.ts';
import type { Login } from './login.ts';

/** Thrown wherever the job's ending becomes known. */
export class Halt extends Error {
  readonly ending: Ending;

  constructor(ending: Ending) {
    super(ending.kind);
    this.ending = ending;
  }
}

/** One run of a harness: its task, its surroundings and its limits. */
export interface Run extends HarnessContext {
  task: Task;
  login: Login;
  enforcer: LimitEnforcer;
}

export class LimitEnforcer {
  readonly record: HarnessRecord;
  /** The gateway counts this job's calls, so what the harness says of them is ignored. */
  metered = false;
  readonly #task: Task;
  readonly #around: Pick<HarnessContext, 'signal' | 'onUsage'>;
  readonly #halted = new AbortController();
  readonly #deadline: NodeJS.Timeout;
  #silence: NodeJS.Timeout | undefined;

  constructor(task: Task, around: Pick<HarnessContext, 'signal' | 'onUsage'>) {
    this.#task = task;
    this.#around = around;
    this.record = blankRecord(task);
    this.#deadline = setTimeout(() => this.reach('time'), task.limits.timeoutMs);
    around.signal.addEventListener('abort', this.#cancel);
    if (around.signal.aborted) this.#cancel();
  }

  /** Aborts, with a `Halt` as its reason, at the first limit or when the job is cancelled. */
  get signal(): AbortSignal {
    return this.#halted.signal;
  }

  /** Settles as `work` does, unless the job is halted first. */
  async race<T>(work: Promise<T>): Promise<T> {
    const { promise: halted, reject } = Promise.withResolvers<never>();
    const halt = (): void => reject(this.signal.reason);
    if (this.signal.aborted) halt();
    this.signal.addEventListener('abort', halt);
    try {
      return await Promise.race([halted, work]);
    } finally {
      this.signal.removeEventListener('abort', halt);
    }
  }

  /** Waits for the agent. Silence counts only here, so a long `verify` is not mistaken for it. */
  async listen<T>(work: Promise<T>): Promise<T> {
    this.#silence = setTimeout(() => this.reach('silence'), this.#task.limits.silenceMs);
    try {
      return await this.race(work);
    } finally {
      clearTimeout(this.#silence);
      this.#silence = undefined;
    }
  }

  resetSilence(): void {
    this.#silence?.refresh();
  }

  /** Counts one call of the model. */
  turn(): void {
    if (this.record.turns < this.#task.limits.turns) this.record.turns += 1;
    else this.reach('turns');
  }

  /** Takes the job's totals so far. */
  note(usage: Usage): void {
    if (usage.tokens === this.record.tokens && usage.costUsd === this.record.costUsd) return;
    Object.assign(this.record, usage);
    this.#around.onUsage(usage);
  }

  /** Takes the totals as the harness reports them. */
  spent(usage: Usage): void {
    if (this.metered) return;
    this.note(usage);
    if (usage.tokens > this.#task.limits.tokens) this.reach('tokens');
    if ((usage.costUsd ?? 0) > this.#task.limits.usd) this.reach('money');
  }

  reach(bound: Bound): void {
    this.halt({ kind: 'bound', bound });
  }

  halt(ending: Ending): void {
    this.#halted.abort(new Halt(ending));
  }

  readonly #cancel = (): void => this.halt({ kind: 'cancelled' });

  close(): void {
    clearTimeout(this.#deadline);
    this.#around.signal.removeEventListener('abort', this.#cancel);
  }
}

function blankRecord(task: Task): HarnessRecord {
  return {
    harness: task.harness,
    model: task.model,
    mode: 'managed',
    modeReason: '',
    session: task.resume,
    objective: null,
    nativeStatus: null,
    terminalReason: '',
    turns: 0,
    lastTurn: null,
    evaluatorReasons: [],
    tokenBudget: task.limits.tokens,
    tokens: 0,
    costUsd: null,
    costIsEstimate: false,
    elapsedMs: 0,
  };
}
