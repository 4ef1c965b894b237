import pRetry from 'p-retry';
import { SECOND } from '../../src/protocol/duration.ts';
import type { Lease } from '../../src/protocol/job.ts';
import { Refusal } from '../../src/protocol/refusal.ts';
import type { BuildOrder } from '../job/order.ts';
import { type Client, Unreachable } from '../system/client.ts';
import type { RunnerSettings } from '../system/settings.ts';
import { RemoteError } from '../workspace/remote.ts';
import type { Standby } from './standby.ts';
import type { RunnerStore } from './store.ts';

/** What a runner's jobs share. */
export interface Context {
  client: Client;
  store: RunnerStore;
  settings: RunnerSettings;
  /** Owners that it will work for; empty for any. */
  owners: string[];
  /** By the name of the variable. */
  gitTokens: Record<string, string>;
  /** The runner's own credentials, which no job's process is given. */
  withheld: string[];
  standby: Standby;
  say: (line: string) => void;
  /** Fires when the runner leaves. Jobs then stop being followed, and stay on disk for the next. */
  leaving: AbortSignal;
}

export const buildOrderOf = ({ store, settings }: Context, lease: Lease): BuildOrder => ({
  spec: lease.spec,
  settings,
  stateDir: store.stateDir,
  folder: store.path('jobs', lease.token),
  workspace: store.workspaceOf(lease),
  snapshot: store.snapshotOf(lease.spec.repo),
});

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 15 * SECOND;

const isOutage = (error: unknown): boolean =>
  error instanceof Unreachable ||
  (error instanceof Refusal && ['internal', 'forge', 'unconfigured'].includes(error.code)) ||
  (error instanceof RemoteError && !error.refused);

export const isVoid = (error: unknown): boolean => error instanceof Refusal && error.code === 'lease-void';

/** Repeats a call for as long as the Worker or the forge is away. */
export function retryOutages<Value>(
  call: () => Promise<Value>,
  signal: AbortSignal,
  onOutage?: (error: string) => void,
): Promise<Value> {
  // The signal ends only the pauses. Given it directly, p-retry would drop the value of a push that has just succeeded.
  const stop = new AbortController();
  const abort = (): void => stop.abort(signal.reason);
  const attempt = (): Promise<Value> => {
    signal.removeEventListener('abort', abort);
    return call();
  };
  return pRetry(attempt, {
    retries: Infinity,
    minTimeout: FIRST_PAUSE_MS,
    maxTimeout: LONGEST_PAUSE_MS,
    signal: stop.signal,
    shouldRetry({ error, attemptNumber }) {
      if (!isOutage(error)) return false;
      if (attemptNumber === 1) onOutage?.(error.message);
      signal.throwIfAborted();
      signal.addEventListener('abort', abort);
      return true;
    },
  });
}
