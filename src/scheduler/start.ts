// Whether a leased job may start now, and why not.
import { type IssueContext, loadIssue } from '../ledger/context.ts';
import { announceBudgetOnce } from '../ledger/days.ts';
import type { LeaseRef } from '../ledger/leases.ts';
import type { JobRow } from '../ledger/schema.ts';
import { markRunning, mayStart, noteWaiting, readLeasedJob, startAlone, type StartRequest } from '../ledger/slots.ts';
import { markStale } from '../ledger/waking.ts';
import type { Output } from '../protocol/endpoints.ts';
import { HEARTBEAT_MS, type StartHold } from '../protocol/job.ts';
import { leaseVoid } from '../protocol/refusal.ts';
import { apply } from '../reconcile/commit.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { jobLimits } from '../workflow/allowance.ts';
import { takesFeedback } from '../workflow/selectors.ts';
import { budgetName, ceilingFor, exhausted } from './budget.ts';

/** A fix starts only on a reading this young. It is long enough for a runner that only polls to ask again. */
const FEEDBACK_LIFE_MS = 3 * HEARTBEAT_MS;
const FREE = { usd: 0, tokens: 0, cappedByDailyBudget: false };

const waits = (hold: StartHold): Output<'start'> => ({ grant: null, hold });

/** Asking again after a permit gives the same permit. */
export async function startJob(run: Invocation, lease: LeaseRef, behind: number): Promise<Output<'start'>> {
  const { ledger, now } = run;
  const found = await readLeasedJob(ledger, lease, now);
  const brief = found?.job.promptContext;
  if (!brief) throw leaseVoid();
  const { job, settings, prices, today } = found;
  const permit = (budgetUsd: number, tokenBudget: number): Output<'start'> => ({
    grant: { brief, budgetUsd, tokenBudget, prices },
    hold: null,
  });
  if (job.state !== 'leased') return job.cancelled ? waits('stopped') : permit(job.budgetUsd, job.tokenBudget);

  const context = job.issueId === null ? null : await loadIssue(ledger, job.issueId);
  const limits = jobLimits(settings, context?.issue.workflow.counters);
  const ceiling = job.kind === 'publish' ? FREE : ceilingFor(limits, today);
  if (!ceiling) {
    const unit = exhausted(today);
    if (unit) await announceBudget(run, job, budgetName(settings, unit));
    return waits('budget');
  }

  const request = { lease, behind, job, ceiling, now };
  const outdated = context !== null && hasOldFeedback(context, now);
  if (!outdated && (await takeSlot(run, request, context))) {
    // Other runners may have been waiting behind this job, or for room to lease the next.
    run.pending.signals.add('work');
    return permit(ceiling.usd, ceiling.tokens);
  }
  const hold = await noteWaiting(ledger, request);
  // Only a fix that could start now is worth the calls of another reading.
  if (outdated && hold === null) {
    await ledger.batch([markStale(context.issue.id)]);
    run.pending.issues.add(context.issue.id);
  }
  return waits(hold ?? 'rereading');
}

/** While a fix waited for its slot, CI may have been run again, or a review dismissed. */
function hasOldFeedback({ issue }: IssueContext, now: number): boolean {
  const { phase } = issue.workflow;
  if (phase.name !== 'admitted' || phase.task.stage !== 'fix' || !takesFeedback(phase)) return false;
  return now > (phase.inspectedAt ?? 0) + FEEDBACK_LIFE_MS;
}

function takeSlot(run: Invocation, request: StartRequest, context: IssueContext | null): Promise<boolean> {
  if (!context) return startAlone(run.ledger, request);
  const event = { kind: 'started', runner: request.job.runnerName ?? '' } as const;
  return apply(run, context, event, { guard: mayStart(request), also: [markRunning(run.ledger, request)] });
}

async function announceBudget(run: Invocation, { scope, issueId }: JobRow, budget: string): Promise<void> {
  if (!run.env.SLUICE_NOTIFY_URL || issueId === null) return;
  const text = `waits: today's budget for scope ${scope} is used (${budget}).`;
  const write = { kind: 'notify', event: 'budget', text } as const;
  if (await announceBudgetOnce(run.ledger, scope, issueId, write, run.now)) run.pending.issues.add(issueId);
}
