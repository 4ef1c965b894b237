import { type ChildProcess, spawn } from 'node:child_process';

// Each holds off idle sleep until `cat` ends, which it does when the runner closes the pipe or dies.
const [PROGRAM, ...ARGUMENTS] =
  process.platform === 'darwin'
    ? (['caffeinate', '-i', 'cat'] as const)
    : (['systemd-inhibit', '--what=idle', '--who=sluice', '--why=Agents are working', 'cat'] as const);

let holder: ChildProcess | null = null;

/** A machine without the program, such as a container, does not sleep either. */
export function keepAwake(wanted: boolean): void {
  if (wanted)
    holder ??= spawn(PROGRAM, ARGUMENTS, { stdio: ['pipe', 'ignore', 'ignore'], detached: true }).on('error', () => {});
  else {
    holder?.stdin?.destroy();
    holder = null;
  }
}
