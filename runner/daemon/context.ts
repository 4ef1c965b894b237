import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../src/protocol/duration.ts';
import { Refusal } from '../../src/protocol/refusal.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { type Client, Unreachable } from '../client.ts';
import type { RunnerSettings } from '../settings.ts';
import { RemoteError } from '../workspace/remote.ts';
import type { Home } from './home.ts';

/** What a runner's jobs share. */
export interface Context {
  client: Client;
  home: Home;
  settings: RunnerSettings;
  /** Owners that it will work for; empty for any. */
  owners: string[];
  /** By the name of the variable. */
  gitTokens: Record<string, string>;
  /** The runner's own credentials, which no job's process is given. */
  withheld: string[];
  say: (line: string) => void;
  /** Fires when the runner leaves. Jobs then stop being followed, and stay on disk for the next. */
  leaving: AbortSignal;
}

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 15 * SECOND;

const isPassing = (error: unknown): boolean =>
  error instanceof Unreachable ||
  (error instanceof Refusal && ['internal', 'forge', 'unconfigured'].includes(error.code)) ||
  (error instanceof RemoteError && !error.refused);

export const isVoid = (error: unknown): boolean => error instanceof Refusal && error.code === 'lease-void';

/** Repeats a call for as long as the Worker or the forge is away. */
export async function persist<Value>(
  call: () => Promise<Value>,
  signal: AbortSignal,
  complain?: (error: string) => void,
): Promise<Value> {
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    try {
      return await call();
    } catch (error) {
      if (!isPassing(error)) throw error;
      if (pause === FIRST_PAUSE_MS) complain?.(messageOf(error));
      await sleep(pause, undefined, { signal });
    }
  }
}
