// Follows a Codex thread's notifications into the job's log and record.
import { OutputCollector } from '../output.ts';
import type { Run } from '../limits.ts';
import type { Item, RunnerSignal, Turn } from './messages.ts';

export class Thread {
  /** Null until the thread is started or resumed. */
  id: string | null = null;
  /** The open turn or else the last one. */
  turn: Turn | null = null;
  readonly output: OutputCollector;
  readonly #run: Run;
  /** The running total of this thread and of each sub-agent's. */
  readonly #totals = new Map<string, number>();
  #callsInTurn = 0;

  constructor(run: Run) {
    this.#run = run;
    this.output = new OutputCollector(run.log.say);
  }

  get busy(): boolean {
    return this.turn?.status === 'inProgress';
  }

  readonly follow = (notification: RunnerSignal): void => {
    const { enforcer } = this.#run;
    const { method, params } = notification;
    if (method === 'thread/tokenUsage/updated') return this.#count(params.threadId, params.tokenUsage);
    if (params.threadId !== this.id) return;
    switch (method) {
      case 'turn/started':
        [this.turn, this.#callsInTurn] = [params.turn, 0];
        this.output.take();
        break;
      case 'turn/completed':
        this.turn = params.turn;
        if (params.turn.status !== 'completed') break;
        enforcer.record.lastTurn = params.turn.id;
        // A provider that reports no usage must not get endless turns.
        if (this.#callsInTurn === 0) enforcer.turn();
        break;
      case 'item/started':
        this.#began(params.item);
        break;
      case 'item/completed':
        if (params.item.type === 'agentMessage') this.output.said(params.item.text);
        break;
      case 'thread/goal/updated':
        enforcer.record.nativeStatus = params.goal.status;
        break;
      case 'thread/goal/cleared':
        enforcer.record.nativeStatus = 'cleared';
    }
  };

  #began({ type, command, changes }: Item): void {
    if (type === 'commandExecution') this.output.ran(command);
    if (type === 'fileChange') this.output.ran(`edit ${changes.map(({ path }) => path).join(' ')}`);
  }

  #count(threadId: string, { total, last }: { total: number; last: number }): void {
    const { enforcer } = this.#run;
    const spent = total - (this.#totals.get(threadId) ?? total - last);
    this.#totals.set(threadId, total);
    // Before its first turn, a resumed thread repeats what earlier jobs spent.
    if (!this.turn || spent <= 0) return;
    enforcer.spent({ tokens: enforcer.record.tokens + spent, costUsd: null });
    if (threadId !== this.id) return;
    this.#callsInTurn += 1;
    enforcer.turn();
  }
}
