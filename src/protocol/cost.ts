// Dollars, with how far they can be relied on.
import * as z from 'zod';
import type { JobKind } from './job.ts';
import type { HarnessRecord, JobResult } from './result.ts';

export const Cost = z.object({
  costUsd: z.number(),
  /** A subscription paid for some of the work, and its dollars are what the tokens would have cost. */
  costIsEstimate: z.boolean().default(false),
  /** Some of the work has no known cost, so the dollars leave it out. */
  costIsPartial: z.boolean().default(false),
});
export type Cost = z.infer<typeof Cost>;

export const totalCost = (costs: readonly Cost[]): Cost => ({
  costUsd: costs.reduce((total, { costUsd }) => total + costUsd, 0),
  costIsEstimate: costs.some(({ costIsEstimate }) => costIsEstimate),
  costIsPartial: costs.some(({ costIsPartial }) => costIsPartial),
});

interface CostedJob {
  kind: JobKind;
  startedAt: number | null;
  result: JobResult['kind'] | 'withdrawn' | null;
  record: HarnessRecord | null;
  /** As its runner last told. */
  costUsd: number;
}

export function costOfJob(job: CostedJob): Cost {
  const costUsd = job.record?.costUsd ?? job.costUsd;
  return {
    costUsd,
    costIsEstimate: costUsd > 0 && (job.record?.costIsEstimate ?? false),
    costIsPartial: job.record ? isUnpriced(job.record) : isUnaccounted(job),
  };
}

/** An agent that never reached its model cost nothing. A `command` does not say whether it did. */
const isUnpriced = ({ costUsd, harness, turns, tokens }: HarnessRecord): boolean =>
  costUsd === null && (harness === 'command' || turns > 0 || tokens > 0);

/** Its agent started, and has left no record. */
function isUnaccounted({ kind, startedAt, result, costUsd }: CostedJob): boolean {
  if (kind === 'publish' || startedAt === null) return false;
  return result === null ? costUsd === 0 : result === 'lost' || result === 'crashed' || result === 'cancelled';
}

/** For a day's totals, which name their dollars `usd`. */
export const costOfDay = (day: Omit<Cost, 'costUsd'> & { usd: number }): Cost => ({ ...day, costUsd: day.usd });
