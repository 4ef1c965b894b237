// What an adapter provides. The managed loop, the choice of mode and the limits are written once, above it.
import type { HarnessName } from '../../src/protocol/vocabulary.ts';
import type { Ending } from './harness.ts';

export type AgentName = Exclude<HarnessName, 'command'>;

export interface Reply {
  /** What the agent said after its last instruction. */
  text: string;
  /** Structured output, where the harness delivers it apart from the text. */
  json?: unknown;
  usedTools: boolean;
}

/** A running harness that is logged in and has not yet called the model. Its methods throw `Halt`. */
export interface Agent {
  readonly version: string;
  /** Null if it can pursue a goal; otherwise why not, with the remedy. */
  readonly goalRefusal: string | null;
  /** One more message in the same conversation. */
  send(message: string): Promise<Reply>;
  /** Sets the goal, or resumes `task.resume`, and follows it to its end. A refusal comes before any model call. */
  pursue?(objective: string): Promise<Ending | { kind: 'refused'; why: string }>;
  close(): Promise<void>;
}
