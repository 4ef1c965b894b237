// What every adapter does with a harness's process.
import { tail } from '../../src/protocol/text.ts';
import type { SandboxProcess, Exit } from '../sandbox/sandbox.ts';
import { blocksOf } from './lines.ts';

/** The shell's exit code for a program that it cannot find. */
export const NOT_FOUND = 127;

export const exitText = ({ code, signal }: Exit): string => (signal ? `killed by ${signal}` : `exit code ${code}`);

/** Passes on all that `child` prints on stderr, and gives the end of it. */
export async function stderrTail(child: SandboxProcess, pass: (text: string) => void): Promise<string> {
  let words = '';
  for await (const block of blocksOf(child.stderr)) {
    pass(block);
    words = tail(`${words}\n${block}`, 1000);
  }
  return words.trim();
}
