export const EXIT = { ok: 0, couldNotRun: 1, usage: 2, parked: 3, workLeft: 4 } as const;

/** A fault that a person can fix. It is printed as its message alone, with no stack trace. */
export class Failure extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number = EXIT.couldNotRun) {
    super(message);
    this.exitCode = exitCode;
  }
}
