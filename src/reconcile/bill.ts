// What a job that has ended is charged.
import type { Spending } from '../ledger/budgets.ts';
import type { JobRow } from '../ledger/schema.ts';
import { costOfJob } from '../protocol/cost.ts';
import type { JobResult } from '../protocol/result.ts';
import type { JobBill } from '../workflow/events.ts';

/** `taker` is the runner that takes the job over, if one does. */
export function billFor(job: JobRow, { kind, record }: JobResult, taker: string | undefined): JobBill {
  const cost = costOfJob({ ...job, result: kind, record, costUsd: job.usd });
  const tokens = record?.tokens ?? job.tokens;
  const mostTurns = job.kind === 'publish' ? 0 : (job.spec?.maxTurns ?? 0);
  // A runner that is only cut off lets its agent finish, so the budgets must bear all that it could still use.
  const outOfSight = taker !== undefined && job.state === 'running' && job.runnerId !== taker;
  // Heartbeats do not count turns, so an agent that was at work and left no record may have had them all.
  const turns = record?.turns ?? (tokens > 0 ? mostTurns : 0);
  const charged = outOfSight
    ? { usd: Math.max(cost.costUsd, job.budgetUsd), tokens: Math.max(tokens, job.tokenBudget), turns: mostTurns }
    : { usd: cost.costUsd, tokens, turns };
  return { cost, charged, dailyCap: job.cappedByDailyBudget ? { usd: job.budgetUsd, tokens: job.tokenBudget } : null };
}

/** For the day's totals, in which a ceiling stands in for what a job out of sight has spent. */
export const spendingOf = ({ cost, charged }: JobBill): Spending =>
  charged.usd > cost.costUsd ? { ...charged, costIsEstimate: true, costIsPartial: false } : { ...charged, ...cost };
