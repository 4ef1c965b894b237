// Follows a job's use of the disk. Measuring its folders is slow, while asking for the disk's free space is nearly
// free. So they are measured when the disk has lost enough for the job to be past a limit, and otherwise seldom.
import { statSync } from 'node:fs';
import { SECOND } from '../../../src/protocol/duration.ts';
import { RESERVE_BYTES, roomIn, untilRoom } from '../../system/disk.ts';
import { GIB } from '../../system/size.ts';
import type { Folders } from '../sandbox.ts';
import { measure } from './files.ts';
import type { Members } from './members.ts';
import { type Excess, judgeDisk, type Limits, NOTABLE_BYTES, shareOf } from './rules.ts';

const FASTEST_BYTES_PER_MS = (8 * GIB) / SECOND;
const SHORTEST_REST_MS = 20;
/** With less to spare, the job waits while it is measured, or it could use that up meanwhile. */
const TIGHT_BYTES = GIB;
/** What one job frees can hide what another writes, so each is also measured now and then, for 1% of the time. */
const ROUTINE = { leastMs: 5 * SECOND, restPerWork: 100 };
/** The clock that stamps files runs a little behind. */
const CLOCK_SLACK_MS = 20;

export class DiskMeter {
  readonly #folders: Folders;
  readonly #members: Members;
  readonly #limits: Limits;
  readonly #freeAtFirst: number;
  #free: number;
  #measured = 0;
  /** What the disk has lost since then, to this job or to anything else. */
  #lost = 0;
  #withinShareAt = Date.now();
  #routineAt = Date.now() + ROUTINE.leastMs;
  #measuring: Promise<Excess | null> | undefined;

  constructor(folders: Folders, members: Members, limits: Limits) {
    this.#folders = folders;
    this.#members = members;
    this.#limits = limits;
    this.#free = this.#freeAtFirst = roomIn(folders.repo);
  }

  /** How long the job can be left alone before it could reach the reserve. */
  get restMs(): number {
    return Math.max(SHORTEST_REST_MS, (this.#free - RESERVE_BYTES) / FASTEST_BYTES_PER_MS);
  }

  /** Returns at once, unless there is cause to measure or `routine` allows it without. */
  async check({ routine }: { routine: boolean }): Promise<Excess | null> {
    this.#sample();
    const atMost = this.#measured + this.#lost;
    const hasCause =
      (this.#lost > 0 && atMost > this.#limits.disk) || (this.#lost >= NOTABLE_BYTES && atMost > shareOf(this.#free));
    if (!hasCause && !(routine && Date.now() >= this.#routineAt)) return null;
    return (this.#measuring ??= this.#measure().finally(() => (this.#measuring = undefined)));
  }

  #sample(): void {
    const free = roomIn(this.#folders.repo);
    this.#lost += Math.max(0, this.#free - free);
    this.#free = free;
    if (this.#measured + this.#lost <= shareOf(free)) this.#withinShareAt = Date.now();
  }

  async #measure(): Promise<Excess | null> {
    const { repo, home, tmp } = this.#folders;
    const [began, lostBefore] = [Date.now(), this.#lost];
    let paused: Promise<() => void> | undefined;
    const pauseIfTight = (): void => {
      if (roomIn(repo) - RESERVE_BYTES < TIGHT_BYTES) paused ??= this.#members.pause();
    };
    pauseIfTight();
    const timer = setInterval(pauseIfTight, SHORTEST_REST_MS);
    try {
      const { dev } = statSync(repo);
      const deleted = (await this.#members.deletedFiles()).filter((stats) => stats.dev === dev);
      const use = await measure([repo, home, tmp], this.#withinShareAt - CLOCK_SLACK_MS, deleted);
      this.#measured = use.bytes;
      this.#lost -= lostBefore;
      this.#routineAt = Date.now() + Math.max(ROUTINE.leastMs, ROUTINE.restPerWork * (Date.now() - began));
      this.#sample();
      const excess = judgeDisk(use, this.#free, this.#limits);
      const isMainCause = use.bytes > Math.min(this.#limits.disk, (this.#freeAtFirst - this.#free) / 2);
      if (!excess || isMainCause) return excess;
      // Whatever else took most of the disk may give it back, so the job only waits at first.
      paused ??= this.#members.pause();
      return (await untilRoom(repo, (room) => use.bytes <= shareOf(room))) ? null : excess;
    } finally {
      clearInterval(timer);
      (await paused)?.();
    }
  }
}
