// Looks at a sandbox's use of the machine, as often as that is cheap. It needs no cgroup and no privilege.
import { SECOND } from '../../../src/protocol/duration.ts';
import type { Folders } from '../sandbox.ts';
import { DiskMeter } from './disk-meter.ts';
import type { Members } from './members.ts';
import { type Excess, excessOf, type Limits } from './rules.ts';

const BUSY_MS = 250;
/** With no command running, only a process that slipped away from one could do harm. */
const IDLE_MS = 2 * SECOND;
const REST_PER_WORK = 50;

export interface Watch {
  /** Looks closely until `command` ends. It settles after a last look, so that a short command is judged too. */
  during<Exit extends { code: number | null }>(command: Promise<Exit>): Promise<Exit>;
  stop(): void;
}

/** Calls `onExcess` once at most, and stops then. */
export function watch(folders: Folders, members: Members, limits: Limits, onExcess: (excess: Excess) => void): Watch {
  const disk = new DiskMeter(folders, members, limits);
  let [commands, stopped, workMs] = [0, false, 0];

  async function checkProcesses(): Promise<Excess | null> {
    const before = process.cpuUsage();
    const bound = await members.passed(limits);
    const { user, system } = process.cpuUsage(before);
    workMs = (user + system) / 1000;
    return bound ? excessOf(bound, limits) : null;
  }

  async function look(check: () => Promise<Excess | null>): Promise<void> {
    // A look that fails, as when the folders have been removed, is no reason to end the job.
    const excess = stopped ? null : await check().catch(() => null);
    if (!excess || stopped) return;
    stopped = true;
    onExcess(excess);
  }

  /** Gives a function that starts the current rest anew. */
  function repeat(check: () => Promise<Excess | null>, restMs: () => number): () => void {
    let timer: NodeJS.Timeout | undefined;
    const rest = (): void => {
      clearTimeout(timer);
      if (!stopped) timer = setTimeout(() => void look(check).then(rest), commands > 0 ? restMs() : IDLE_MS).unref();
    };
    rest();
    return rest;
  }

  const rests = [
    repeat(checkProcesses, () => Math.min(IDLE_MS, Math.max(BUSY_MS, REST_PER_WORK * workMs))),
    repeat(
      () => disk.check({ routine: commands > 0 }),
      () => Math.min(BUSY_MS, disk.restMs),
    ),
  ];

  return {
    async during(command) {
      if (commands++ === 0) for (const rest of rests) rest();
      const exit = await command;
      // The kernel may have ended it for a limit.
      if (exit.code !== 0) await look(checkProcesses);
      await look(() => disk.check({ routine: false }));
      commands--;
      return exit;
    },
    stop: () => void (stopped = true),
  };
}
