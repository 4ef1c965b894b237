// A job's progress on disk. Its process writes it; the daemon that started it, or a later one, reads it.
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { GoalHandle } from '../../src/protocol/job.ts';
import { JobResult, Usage } from '../../src/protocol/result.ts';
import { Sha } from '../../src/protocol/vocabulary.ts';
import { unlessDiskFull, waitingForRoom } from '../system/disk.ts';
import { readJson, writeJson } from '../system/files.ts';
import { Identity } from '../system/processes.ts';

/** Commits that left the workspace as a bundle, for the daemon to check and push. */
export const Bundled = z.object({
  start: Sha,
  base: Sha,
  branch: z.string().nullable().default(null),
  protectedPaths: z.array(z.string()),
  /** They are only kept: the repository's hooks refused them, or they point to something that the forge would lack. */
  unfit: z.boolean().default(false),
});
export type Bundled = z.infer<typeof Bundled>;

export const JobOutput = z.object({
  result: JobResult,
  delivery: Bundled.nullable().default(null),
  /** The workspace holds work that the bundle lacks. */
  unsaved: z.boolean().default(false),
  /** The harness can run nothing for now. */
  pause: z.object({ reason: z.string(), until: z.number().nullable() }).nullable().default(null),
});
export type JobOutput = z.infer<typeof JobOutput>;

export const JournalEntry = z.object({
  process: Identity,
  /** From `finishing` on, the agent has ended and its slot is free. */
  phase: z.enum(['preparing', 'prepared', 'running', 'finishing', 'ended']),
  started: z.boolean().default(false),
  usage: Usage.optional(),
  goal: GoalHandle.optional(),
  /** The job's output. Journals on disk have it under this key. */
  product: JobOutput.optional(),
});
export type JournalEntry = z.infer<typeof JournalEntry>;

const FILES = {
  journal: 'journal.json',
  lease: 'lease.json',
  result: 'result.json',
  bundle: 'commits.bundle',
  staging: 'commits.git',
  leftovers: 'leftovers.tar',
  output: 'output.log',
  events: 'events.log',
  cleanupRecords: 'notes',
  checkCleanupRecords: 'check-notes',
};

export const filesOf = (folder: string): typeof FILES =>
  Object.fromEntries(Object.entries(FILES).map(([key, name]) => [key, join(folder, name)])) as typeof FILES;

export const readJournal = (folder: string): JournalEntry | null => readJson(filesOf(folder).journal, JournalEntry);

export class Journal {
  readonly #path: string;
  readonly #entry: JournalEntry;

  constructor(folder: string, process: Identity) {
    this.#path = filesOf(folder).journal;
    this.#entry = { process, phase: 'preparing', started: false };
    this.note({});
  }

  /** If the disk is full, the next entry that can be written has this news too. */
  note(news: Partial<JournalEntry>): void {
    unlessDiskFull(() => this.#write(news));
  }

  end(output: JobOutput): Promise<void> {
    return waitingForRoom(dirname(this.#path), () => this.#write({ phase: 'ended', product: output }));
  }

  #write(news: Partial<JournalEntry>): void {
    // Only what cannot be made again is worth waiting for the disk.
    writeJson(this.#path, Object.assign(this.#entry, news), { flush: 'product' in news || 'goal' in news });
    if (news.phase && process.connected) process.send?.('noted', () => {});
  }
}
