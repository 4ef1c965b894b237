// Builds the results that a runner reports.
import type * as z from 'zod';
import { Answered, type JobResult } from '../../src/protocol/result.ts';
import type { TaskKind, Ending, HarnessResult } from '../harness/harness.ts';
import type { JobOutput } from './journal.ts';

type Unavailable = Extract<JobResult, { kind: 'unavailable' }>;

const BARE = { record: null, goal: null, change: null };

export const unavailable = (cause: Unavailable['cause'], reason: string): JobResult => ({
  ...BARE,
  kind: 'unavailable',
  cause,
  reason,
});
export const crashed = (reason: string): JobResult => ({ ...BARE, kind: 'crashed', reason });
export const lost = (): JobResult => ({ ...BARE, kind: 'lost' });
export const answered = (fields: Omit<z.input<typeof Answered>, 'kind'>): Answered =>
  Answered.parse({ ...fields, kind: 'answered' });

export const CANCELLED: JobResult = { ...BARE, kind: 'cancelled' };
export const SANDBOX_DIED = crashed("The job's sandbox died.");

/** Adds a note for the operator. */
export function noted(result: JobResult, note: string): JobResult {
  if (result.kind === 'answered') return { ...result, detail: [result.detail, note].filter(Boolean).join('\n') };
  return 'reason' in result ? { ...result, reason: `${result.reason}\n${note}` } : result;
}

/** What the harness's ending means by itself, before any check of the work. */
export function resultOf(ending: Ending, checkedOut: string | null): JobResult {
  switch (ending.kind) {
    case 'outcome':
      return answered({ checkedOut, outcome: ending.outcome });
    case 'answer':
      return answered({ checkedOut, answer: ending.answer });
    case 'bound':
      return answered({ checkedOut, bound: ending.bound });
    case 'crashed':
      return crashed(ending.reason);
    case 'outage':
      return unavailable('provider', ending.reason);
    case 'paused':
      return unavailable('harness', ending.reason);
    case 'cancelled':
      return CANCELLED;
  }
}

/** The two halves of a stage: what the agent aims for, and what the runner makes of it afterwards. */
export interface StageWork {
  expects: TaskKind;
  conclude: (ran: HarnessResult) => Promise<Partial<JobOutput> & { result: JobResult }>;
}
