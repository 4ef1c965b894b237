// Turns Claude Code's totals, which cover a whole session, into one job's.
import type { LimitEnforcer } from '../limits.ts';

export class Spending {
  readonly #enforcer: LimitEnforcer;
  /** What the session had spent before this job. A resumed one tells it in its first result. */
  #before: { tokens: number; usd: number } | null;

  constructor(enforcer: LimitEnforcer, resumed: boolean) {
    this.#enforcer = enforcer;
    this.#before = resumed ? null : { tokens: 0, usd: 0 };
  }

  /** A running count, until the session's totals correct it. */
  add(tokens: number): void {
    const { record } = this.#enforcer;
    this.#enforcer.spent({ tokens: record.tokens + tokens, costUsd: record.costUsd });
  }

  /** Totals in the middle of a turn, which leave out a reply that is under way. */
  raise(tokens: number, usd: number): void {
    if (!this.#before) return;
    const { record } = this.#enforcer;
    this.#enforcer.spent({
      tokens: Math.max(record.tokens, tokens - this.#before.tokens),
      costUsd: Math.max(record.costUsd ?? 0, usd - this.#before.usd),
    });
  }

  /** Totals at the end of a turn. A result that reports a crash has zeros for them. */
  settle(tokens: number, usd: number): void {
    this.#before ??= { tokens, usd };
    if (tokens <= this.#before.tokens) return this.raise(tokens, usd);
    this.#enforcer.spent({ tokens: tokens - this.#before.tokens, costUsd: Math.max(0, usd - this.#before.usd) });
  }
}
