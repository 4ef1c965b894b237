import { SECOND } from '../../src/protocol/duration.ts';

/** The pause between checks, as a multiple of how long one takes, so that a slow forge is asked less often. */
const CHECK_SPACING = 25;
const INTERVAL_MS = { least: SECOND, most: 30 * SECOND };
/** The least wait before preparing again, as a multiple of how long preparing took, in case the base moves often. */
const REDO_SPACING = 10;

/** Follows whether a workspace that waits for a slot still has the forge's tips, so that its start need not ask. */
export class StalenessCheck {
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
