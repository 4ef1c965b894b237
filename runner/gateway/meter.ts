// Adds up a job's model calls, whoever made them, and lets no new one start past the job's budget.
import type { Prices } from '../../src/protocol/prices.ts';
import type { Bound, Usage } from '../../src/protocol/result.ts';
import type { Call } from './call.ts';
import { costOf, UNKNOWN_PRICE } from './prices.ts';

export interface Budget {
  usd: number;
  tokens: number;
  prices: Prices;
}

export interface MeterEvents {
  /** The job's totals, after each call. */
  onUsage: (usage: Usage) => void;
  /** A call was refused because the budget is used. */
  onBound: (bound: Bound) => void;
  say: (text: string) => void;
}

interface Totals {
  usd: number;
  tokens: number;
}

export class Meter {
  readonly #budget: Budget;
  readonly #events: MeterEvents;
  readonly #underWay = new Set<Call>();
  readonly #unknown = new Set<string>();
  #spent: Totals = { usd: 0, tokens: 0 };
  #settled = Promise.withResolvers<void>();

  constructor(budget: Budget, events: MeterEvents) {
    this.#budget = budget;
    this.#events = events;
  }

  /** False if the budget is used. While the calls under way might use it, this waits for them. */
  async admit(call: Call): Promise<boolean> {
    for (;;) {
      const bound = this.#boundAt(this.#spent);
      if (bound) {
        this.#events.onBound(bound);
        return false;
      }
      const expected = [...this.#underWay].map((other) => costOf(other.expected(), this.#budget.prices));
      if (!this.#boundAt(expected.reduce(add, this.#spent))) break;
      await this.#settled.promise;
    }
    this.#underWay.add(call);
    return true;
  }

  /** Charges a call that was admitted and has ended, in whatever way. */
  settle(call: Call): void {
    const cost = costOf(call.used(), this.#budget.prices);
    this.#spent = add(this.#spent, cost);
    this.#underWay.delete(call);
    this.#settled.resolve();
    this.#settled = Promise.withResolvers();
    for (const model of cost.unknown) this.#warnOnce(model);
    this.#events.onUsage({ tokens: this.#spent.tokens, costUsd: this.#spent.usd });
  }

  #boundAt({ usd, tokens }: Totals): Bound | null {
    return usd >= this.#budget.usd ? 'money' : tokens >= this.#budget.tokens ? 'tokens' : null;
  }

  #warnOnce(model: string): void {
    if (this.#unknown.has(model)) return;
    this.#unknown.add(model);
    const { input, output } = UNKNOWN_PRICE;
    this.#events.say(
      `No price is known for ${model}, so it is charged $${input} and $${output} for a million tokens in and out. ` +
        `Set its input, output, cache_read and cache_write under [prices.${JSON.stringify(model)}] in sluice.toml.`,
    );
  }
}

const add = (a: Totals, b: Totals): Totals => ({ usd: a.usd + b.usd, tokens: a.tokens + b.tokens });
