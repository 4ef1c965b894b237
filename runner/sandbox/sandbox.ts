// The one interface that every sandbox implements.
import type { Readable, Writable } from 'node:stream';
import type { RunnerSettings } from '../system/settings.ts';

/** A job's folders: all that the sandbox may write. They have the same paths inside it. */
export interface Folders {
  repo: string;
  /** `HOME` inside the sandbox. Harness settings, logins and transcripts live here, never in the user's home. */
  home: string;
  tmp: string;
}

/** What a harness needs from the machine. */
export interface Needs {
  /** `host` or `host:port`, with `*.` wildcards. */
  hosts: string[];
  /** Programs on the runner's PATH that must be runnable inside. In a container they come from the image. */
  programs: string[];
}

export interface SandboxOptions {
  settings: RunnerSettings;
  folders: Folders;
  needs: Needs;
  /** More to read, such as the mirror's objects. */
  readable: string[];
  /** The runner's state folder, which stays hidden apart from `folders` and `readable`. */
  stateDir: string;
  /** Names what the sandbox creates, such as `sluice-api-issue-12-a1b2`. */
  name: string;
  /** A folder outside `folders` where the sandbox records what it starts, so that `reap` can end it after a crash. */
  cleanupRecords: string;
}

export interface SpawnOptions {
  /** Added to the allow-listed environment, for this process alone. */
  env?: Record<string, string>;
  /** By default `folders.repo`. */
  cwd?: string;
}

export interface Exit {
  code: number | null;
  signal: string | null;
}

export interface SandboxProcess {
  /** Writing after the process has gone is harmless. */
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Settles once the process has ended and its streams are closed. Never rejects; a missing program exits 127. */
  exit: Promise<Exit>;
  /** Ends the whole process tree: SIGTERM, then SIGKILL after a grace period. */
  stop(): Promise<void>;
}

export interface Sandbox {
  /** False for `none`, where a harness must keep its own permission checks on. */
  readonly confines: boolean;
  /**
   * Aborts when the job passes its limit on `memory`, `processes` or `disk`, with that word as the reason. All that ran
   * in it is killed, services too, and the first of `denials` says why. Later commands still run.
   */
  readonly overLimit: AbortSignal;
  spawn(command: readonly string[], options?: SpawnOptions): Promise<SandboxProcess>;
  /** Whether it ended without being closed. How its commands ended then says nothing about the work. */
  died(): boolean;
  /** What was refused so far, each naming the flag that lifts it. */
  denials(): string[];
  /** Ends everything that is still running in it. */
  close(): Promise<void>;
}
