// Collects what an agent says and does in one round, and passes it on for a person to follow.
import { clip, oneLine, tail } from '../../src/protocol/text.ts';
import type { Reply } from './agent.ts';

/** Characters kept from the end of a round: room for the largest answer. */
export const KEPT = 500_000;

export class OutputCollector implements Reply {
  text = '';
  usedTools = false;
  readonly #say: (text: string) => void;

  constructor(say: (text: string) => void) {
    this.#say = say;
  }

  said(message: string): void {
    if (!message.trim()) return;
    this.#say(message);
    this.text = tail(this.text ? `${this.text}\n\n${message}` : message, KEPT);
  }

  ran(tool: string): void {
    this.usedTools = true;
    this.#say(`> ${clip(oneLine(tool), 300)}`);
  }

  /** Ends the round. */
  take(): Reply {
    const reply = { text: this.text, usedTools: this.usedTools };
    [this.text, this.usedTools] = ['', false];
    return reply;
  }
}
