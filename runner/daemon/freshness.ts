import { SECOND } from '../../src/protocol/duration.ts';

/** Checks take about a twenty-fifth of the time: one a second to a forge nearby, one in ten to a forge far off. */
const CHECK_SPACING = 25;
const INTERVAL_MS = { least: SECOND, most: 30 * SECOND };
/** On a busy base, preparing again takes at most a tenth of the wait. */
const REDO_SPACING = 10;

/** Follows whether a workspace that waits for a slot still has the forge's tips, so that its start need not ask. */
export class Freshness {
  readonly #hasMoved: () => Promise<boolean>;
  readonly #redoAt: number;
  #checking: Promise<void> | null = null;
  #checkedAt = Date.now();
  #intervalMs = INTERVAL_MS.least;
  #stale = false;

  constructor(hasMoved: () => Promise<boolean>, preparationMs: number) {
    this.#hasMoved = hasMoved;
    this.#redoAt = Date.now() + REDO_SPACING * preparationMs;
  }

  /** Call it every second. True if the workspace should be made again while it waits. */
  watch(): boolean {
    if (!this.#stale && this.#age >= this.#intervalMs) void this.#check();
    return this.#stale && Date.now() >= this.#redoAt;
  }

  /** It asks the forge only if the checks have lapsed, as after a laptop's sleep. */
  async isStale(): Promise<boolean> {
    if (!this.#stale && this.#age > 2 * this.#intervalMs + SECOND) await this.#check();
    return this.#stale;
  }

  get #age(): number {
    return Date.now() - this.#checkedAt;
  }

  #check(): Promise<void> {
    const began = Date.now();
    this.#checking ??= this.#hasMoved().then((moved) => {
      const spacing = CHECK_SPACING * (Date.now() - began);
      this.#intervalMs = Math.min(Math.max(spacing, INTERVAL_MS.least), INTERVAL_MS.most);
      [this.#stale, this.#checkedAt, this.#checking] = [moved, began, null];
    });
    return this.#checking;
  }
}
