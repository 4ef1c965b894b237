import { tail } from '../../src/protocol/text.ts';
import type { SandboxProcess, Sandbox } from '../sandbox/sandbox.ts';

const TAIL_LIMIT = 8000;

export interface ShellOptions {
  signal?: AbortSignal;
  env?: Record<string, string>;
  /** Gets stdout and stderr as they come, in their order. */
  onOutput?: (text: string) => void;
}

export interface Ran {
  /** Null if it was aborted or killed. */
  code: number | null;
  /** The end of its output. */
  output: string;
}

/** Waits for the exit code, and ends the process tree if `signal` fires first. */
export async function exitCode(child: SandboxProcess, signal?: AbortSignal): Promise<number | null> {
  const stop = (): void => void child.stop();
  if (signal?.aborted) stop();
  signal?.addEventListener('abort', stop);
  const { code } = await child.exit;
  signal?.removeEventListener('abort', stop);
  return signal?.aborted ? null : code;
}

/** Runs a command such as `setup` or `verify` in the workspace. */
export async function runShell(sandbox: Sandbox, command: string, options: ShellOptions = {}): Promise<Ran> {
  if (options.signal?.aborted) return { code: null, output: '' };
  const child = await sandbox.spawn(['sh', '-c', `exec 2>&1; ${command}`], { env: options.env });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = tail(output + text, TAIL_LIMIT);
      options.onOutput?.(text);
    });
  }
  child.stdin.end();
  const code = await exitCode(child, options.signal);
  return { code, output };
}
