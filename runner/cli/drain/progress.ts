import { createLogUpdate } from 'log-update';
import { formatDuration } from '../../../src/protocol/duration.ts';
import type { EventView, ScopeView } from '../../../src/protocol/views.ts';
import { type Screen, screenOf } from '../terminal/output.ts';
import { fit, STATE_STYLE } from '../terminal/table.ts';
import { issueName, printable } from '../../../src/protocol/display.ts';
import { printableLine, localTime } from '../terminal/text.ts';
import { runningTable, spendToday, stateTally, withPull } from '../terminal/views.ts';

const MOST_JOBS = 12;

/** Lines on stderr. In a terminal, a panel of what is running stays below them. */
export class Progress {
  readonly #live =
    process.stderr.isTTY && process.env.TERM !== 'dumb' ? createLogUpdate(process.stderr, { showCursor: true }) : null;
  readonly #startedAt = Date.now();
  readonly #said = new Set<string>();
  #panel = '';

  readonly say = (text: string): void => this.#print(printable(text));

  sayOnce(text: string): void {
    if (!this.#said.has(text)) this.say(text);
    this.#said.add(text);
  }

  event(event: EventView): void {
    this.#print(eventLine(event, screenOf(process.stderr)));
  }

  show(view: ScopeView): void {
    if (!this.#live) return;
    this.#panel = panel(view, this.#startedAt, Date.now(), screenOf(process.stderr)).join('\n');
    this.#live(this.#panel);
  }

  close(): void {
    this.#live?.clear();
    this.#panel = '';
  }

  #print(line: string): void {
    this.#live?.clear();
    process.stderr.write(`${line}\n`);
    if (this.#panel) this.#live?.(this.#panel);
  }
}

/** A stage's exit gives the stage and its decision. Any other event gives the issue's new state. */
export function eventLine(event: EventView, { paint }: Screen): string {
  const { state, stage, decision } = event;
  const lead = decision === null ? `${state}:` : `${stage}: ${printableLine(decision)} -`;
  const time = paint('dim', localTime(event.at).slice(-8));
  return `${time} ${printableLine(issueName(event))} ${paint(STATE_STYLE[state], lead)} ${printableLine(withPull(event))}`;
}

function panel(view: ScopeView, startedAt: number, now: number, screen: Screen): string[] {
  const doing = view.syncing ? 'reading the forge' : `${view.running.length} of ${view.maxParallel} running`;
  const totals = [doing, stateTally(view), spendToday(view), formatDuration(now - startedAt)].join(' · ');
  const jobs = runningTable(view.running.slice(0, MOST_JOBS), now, screen);
  return ['', ...jobs, screen.paint('dim', fit(totals, screen.width))];
}
