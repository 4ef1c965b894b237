// Keeps one job process loaded and waiting, since loading takes about as long as the rest of a small job's preparation.
import type { ChildProcess } from 'node:child_process';
import { closeSync, openSync, renameSync } from 'node:fs';
import { SECOND } from '../../src/protocol/duration.ts';
import { attempt } from '../system/attempt.ts';
import { spawnJob } from './spawn.ts';

/** The job that has just taken a process should get the processor first. */
const REPLACE_AFTER_MS = SECOND / 2;

export class Standby {
  readonly #log: string;
  readonly #withheld: readonly string[];
  #waiting: ChildProcess | undefined;
  #replacing: NodeJS.Timeout | undefined;

  /** `log` takes what the waiting process writes to stderr, and becomes its job's. */
  constructor(log: string, withheld: readonly string[], leaving: AbortSignal) {
    this.#log = log;
    this.#withheld = withheld;
    leaving.addEventListener('abort', () => {
      clearTimeout(this.#replacing);
      this.#waiting?.kill('SIGKILL');
    });
  }

  /** A job's process, whose errors go to the new file `log`. */
  take(log: string): ChildProcess {
    const child = this.#waiting?.connected ? this.#waiting : this.#start();
    this.#waiting = undefined;
    renameSync(this.#log, log);
    clearTimeout(this.#replacing);
    this.#replacing = setTimeout(() => (this.#waiting = attempt(() => this.#start())), REPLACE_AFTER_MS);
    return child;
  }

  #start(): ChildProcess {
    const errors = openSync(this.#log, 'a', 0o600);
    const child = spawnJob(this.#withheld, errors).on('error', () => {});
    closeSync(errors);
    return child;
  }
}
