import { Refusal } from '../../src/protocol/refusal.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { EXIT, Failure } from '../system/failure.ts';
import { OutputClosed, say } from './terminal/output.ts';

export function exitCodeFor(error: unknown): number {
  if (error instanceof Failure) return error.exitCode;
  const isUsage = error instanceof Refusal && (error.code === 'untrusted-owner' || error.code === 'invalid');
  return isUsage ? EXIT.usage : EXIT.couldNotRun;
}

/** One message and an exit code. SLUICE_DEBUG adds the stack trace. */
export function report(error: unknown): void {
  if (error instanceof OutputClosed) return;
  process.exitCode = exitCodeFor(error);
  say(`error: ${messageOf(error)}`);
  if (process.env.SLUICE_DEBUG && error instanceof Error) say(error.stack ?? '');
}
