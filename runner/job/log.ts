import { openSync, writeSync } from 'node:fs';
import { unlessDiskFull } from '../system/disk.ts';
import { Redactor } from '../system/redact.ts';

const FILE_LIMIT = 256 * 1024 * 1024;

/** A redacted log file. Writes block, so that an agent which prints without end waits instead of filling memory. */
export class LogFile {
  readonly #file: number;
  #redactor: Redactor;
  #size = 0;

  constructor(path: string, secrets: readonly string[]) {
    this.#file = openSync(path, 'a', 0o600);
    this.#redactor = new Redactor(secrets);
  }

  /** Replaces the secrets. Call it between lines. */
  hide(secrets: readonly string[]): void {
    this.#redactor = new Redactor(secrets);
  }

  readonly write = (text: string): void => {
    if (this.#size >= FILE_LIMIT) return;
    unlessDiskFull(() => {
      this.#size += writeSync(this.#file, this.#redactor.push(text));
      if (this.#size >= FILE_LIMIT) writeSync(this.#file, `\n[Sluice cut this log at ${FILE_LIMIT / 2 ** 20} MiB.]\n`);
    });
  };

  readonly line = (text: string): void => this.write(`${text}\n`);
}
