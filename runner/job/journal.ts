// A job's progress on disk. Its process writes it; the daemon that started it, or a later one, reads it.
import { join } from 'node:path';
import * as z from 'zod';
import { GoalHandle } from '../../src/protocol/job.ts';
import { JobResult, Usage } from '../../src/protocol/result.ts';
import { Sha } from '../../src/protocol/vocabulary.ts';
import { readJson, writeJson } from '../system/files.ts';
import { Identity } from '../system/processes.ts';

/** Commits that left the workspace as a bundle, for the daemon to check and push. */
export const Bundled = z.object({ start: Sha, base: Sha, protectedPaths: z.array(z.string()) });
export type Bundled = z.infer<typeof Bundled>;

export const JobOutput = z.object({
  result: JobResult,
  delivery: Bundled.nullable().default(null),
  /** The workspace holds work that could not be bundled. */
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

export function filesOf(
  folder: string,
): Record<'journal' | 'lease' | 'result' | 'bundle' | 'output' | 'events' | 'cleanupRecords', string> {
  return {
    journal: join(folder, 'journal.json'),
    lease: join(folder, 'lease.json'),
    result: join(folder, 'result.json'),
    bundle: join(folder, 'commits.bundle'),
    output: join(folder, 'output.log'),
    events: join(folder, 'events.log'),
    cleanupRecords: join(folder, 'notes'),
  };
}

export const readJournal = (folder: string): JournalEntry | null => readJson(filesOf(folder).journal, JournalEntry);

export class Journal {
  readonly #path: string;
  readonly #entry: JournalEntry;

  constructor(folder: string, process: Identity) {
    this.#path = filesOf(folder).journal;
    this.#entry = { process, phase: 'preparing', started: false };
    this.note({});
  }

  note(news: Partial<JournalEntry>): void {
    // Only what cannot be made again is worth waiting for the disk.
    writeJson(this.#path, Object.assign(this.#entry, news), { flush: 'product' in news || 'goal' in news });
    if (news.phase && process.connected) process.send?.('noted', () => {});
  }
}
