import { openSync, writeSync } from 'node:fs';
import { freeBytes, RESERVE_BYTES, unlessDiskFull } from '../system/disk.ts';
import { Redactor } from '../system/redact.ts';
import { formatSize, MIB } from '../system/size.ts';

const FILE_LIMIT = 256 * MIB;

/** A redacted log file. Writes block, so that an agent which prints without end waits instead of filling memory. */
export class LogFile {
  readonly #path: string;
  readonly #file: number;
  #redactor: Redactor;
  #size = 0;
  #limit = MIB;

  constructor(path: string, secrets: readonly string[]) {
    this.#path = path;
    this.#file = openSync(path, 'a', 0o600);
    this.#redactor = new Redactor(secrets);
  }

  /** Replaces the secrets. Call it between lines. */
  hide(secrets: readonly string[]): void {
    this.flush();
    this.#redactor = new Redactor(secrets);
  }

  /** Writes what was held back because a secret might have begun with it. */
  flush(): void {
    this.#append(this.#redactor.end());
  }

  readonly write = (text: string): void => {
    if (this.#size < this.#limit) this.#append(this.#redactor.push(text));
  };

  readonly line = (text: string): void => this.write(`${text}\n`);

  #append(redacted: string): void {
    if (this.#size >= this.#limit) return;
    unlessDiskFull(() => {
      this.#size += writeSync(this.#file, redacted);
      if (this.#size < this.#limit) return;
      // It grows by steps, so that what a job prints cannot take the disk's reserve either.
      if (this.#size < FILE_LIMIT && freeBytes(this.#path) > RESERVE_BYTES)
        this.#limit = Math.min(FILE_LIMIT, this.#size + MIB);
      else writeSync(this.#file, `\n[Sluice cut this log at ${formatSize(this.#size)}.]\n`);
    });
  }
}
