import type { Failure } from '../system/failure.ts';
import type { Identity } from '../system/processes.ts';
import type { CleanupRecord } from './cleanup.ts';
import type { Network } from './network.ts';

/** How one kind of sandbox starts its supervisor. */
export interface SandboxLauncher {
  command: string[];
  /** For `command` itself. */
  launchEnv: NodeJS.ProcessEnv;
  /** For the processes inside. */
  env: Record<string, string>;
  /** Absent where nothing is confined. */
  network?: Network;
  container?: CleanupRecord['container'];
  /** A link to the job's temporary folder, to be removed with the sandbox. */
  tmpLink?: string;
  /** The first process of the sandbox's PID namespace, where it has one. `launched` is the process of `command`. */
  findInit?: (launched: Identity) => Promise<number | undefined>;
  beforeSpawn?(): Promise<void>;
  /** The denials that a failed command's stderr points to. */
  diagnose?(stderr: string): string[];
  /** The remedy for a supervisor that did not start. */
  explain(stderr: string): Failure;
}
