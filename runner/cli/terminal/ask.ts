import { createInterface } from 'node:readline/promises';
import { EXIT, Failure } from '../../system/failure.ts';
import { printableLine } from './text.ts';

export type Confirm = (question: string) => Promise<boolean>;

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Asks the person at the terminal. With nobody there, it does not guess. */
export const confirm: Confirm = async (question) => {
  if (!canAsk()) throw new Failure(`There is no terminal to ask on, so pass --yes: ${question}`, EXIT.usage);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return /^\s*(y|yes)?\s*$/i.test(await terminal.question(`${printableLine(question)} [Y/n] `));
  } catch {
    // Ctrl-C or Ctrl-D.
    throw new Failure('Cancelled.');
  } finally {
    terminal.close();
  }
};
