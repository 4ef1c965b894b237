// Follows a Codex thread's notifications into the job's log and record.
import { Speech } from '../speech.ts';
import type { Run } from '../watch.ts';
import type { Item, Notification, Turn } from './messages.ts';

export class Thread {
  /** Null until the thread is started or resumed. */
  id: string | null = null;
  /** The open turn or else the last one. */
  turn: Turn | null = null;
  readonly speech: Speech;
  readonly #run: Run;
  /** The running total of this thread and of each sub-agent's. */
  readonly #totals = new Map<string, number>();
  #callsInTurn = 0;

  constructor(run: Run) {
    this.#run = run;
    this.speech = new Speech(run.log.say);
  }

  get busy(): boolean {
    return this.turn?.status === 'inProgress';
  }

  readonly follow = (notification: Notification): void => {
    const { watch } = this.#run;
    const { method, params } = notification;
    if (method === 'thread/tokenUsage/updated') return this.#count(params.threadId, params.tokenUsage);
    if (params.threadId !== this.id) return;
    switch (method) {
      case 'turn/started':
        [this.turn, this.#callsInTurn] = [params.turn, 0];
        this.speech.take();
        break;
      case 'turn/completed':
        this.turn = params.turn;
        if (params.turn.status !== 'completed') break;
        watch.record.lastTurn = params.turn.id;
        // A provider that reports no usage must not get endless turns.
        if (this.#callsInTurn === 0) watch.turn();
        break;
      case 'item/started':
        this.#began(params.item);
        break;
      case 'item/completed':
        if (params.item.type === 'agentMessage') this.speech.said(params.item.text);
        break;
      case 'thread/goal/updated':
        watch.record.nativeStatus = params.goal.status;
        break;
      case 'thread/goal/cleared':
        watch.record.nativeStatus = 'cleared';
    }
  };

  #began({ type, command, changes }: Item): void {
    if (type === 'commandExecution') this.speech.ran(command);
    if (type === 'fileChange') this.speech.ran(`edit ${changes.map(({ path }) => path).join(' ')}`);
  }

  #count(threadId: string, { total, last }: { total: number; last: number }): void {
    const { watch } = this.#run;
    const spent = total - (this.#totals.get(threadId) ?? total - last);
    this.#totals.set(threadId, total);
    // Before its first turn, a resumed thread repeats what earlier jobs spent.
    if (!this.turn || spent <= 0) return;
    watch.spent({ tokens: watch.record.tokens + spent, costUsd: null });
    if (threadId !== this.id) return;
    this.#callsInTurn += 1;
    watch.turn();
  }
}
