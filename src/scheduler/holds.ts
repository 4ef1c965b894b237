// Why a scope's queued issues do not start.
import type { ScopeReading } from '../ledger/activity.ts';
import type { ScopeView } from '../protocol/views.ts';
import { jobLimits } from '../workflow/allowance.ts';
import { budgetName, ceilingFor, exhausted } from './budget.ts';

/** `atWork`: a job of its own has started. */
export function holdsOn(reading: ScopeReading, atWork: boolean): ScopeView['held'] {
  const { scope, activity } = reading;
  const { atLimit, atOpenPulls, inOutage, awaitingAgent } = activity;
  const overBudget = awaitingAgent && !atWork && budgetHold(reading);
  const { tags, max_open_prs } = scope.settings;
  const tagged = tags.length > 0 ? ` with the tags ${tags.join(', ')}` : '';
  const unserved = scope.dryRun ? [] : activity.unserved;
  const holds: ScopeView['held'] = [];
  const hold = (by: (typeof holds)[number]['by'], message: string): number => holds.push({ by, message });

  if (atLimit.length > 0) hold('limit', `${atLimit.join(', ')} reached --limit ${scope.startLimit}.`);
  if (atOpenPulls.length > 0)
    hold('open-prs', `${atOpenPulls.join(', ')} reached max_open_prs (${max_open_prs}). Merge or close some.`);
  if (overBudget) hold('budget', overBudget);
  if (inOutage.length > 0)
    hold('outage', `${inOutage.join(', ')} starts nothing new until an issue that met an outage gets through.`);
  if (unserved.length > 0) hold('runner', `No runner${tagged} can run ${unserved.join(' or ')} at present.`);
  return holds;
}

function budgetHold({ scope: { settings }, budgets }: ScopeReading): string | null {
  const unit = exhausted(budgets);
  if (unit) return `Today's budget is used (${budgetName(settings, unit)}). Work goes on after 00:00 UTC.`;
  if (ceilingFor(jobLimits(settings), budgets)) return null;
  return "Other scopes' running jobs have reserved what is left of today's budget. Work goes on as they end.";
}
