// Why a scope's queued issues do not start.
import type { ScopeReading } from '../ledger/activity.ts';
import type { ScopeView } from '../protocol/views.ts';

/** `budgetSpent`: no job is running, and nothing is left of the day's budget. */
export function holdsOn({ scope, activity }: ScopeReading, budgetSpent: boolean): ScopeView['held'] {
  const { atLimit, atOpenPulls, inOutage, awaitingRunner } = activity;
  const { tags, max_open_prs } = scope.settings;
  const tagged = tags.length > 0 ? ` with the tags ${tags.join(', ')}` : '';
  const unserved = scope.dryRun ? [] : activity.unserved;
  const holds: ScopeView['held'] = [];
  const hold = (by: (typeof holds)[number]['by'], message: string): number => holds.push({ by, message });

  if (atLimit.length > 0) hold('limit', `${atLimit.join(', ')} reached --limit ${scope.startLimit}.`);
  if (atOpenPulls.length > 0)
    hold('open-prs', `${atOpenPulls.join(', ')} reached max_open_prs (${max_open_prs}). Merge or close some.`);
  if (budgetSpent && awaitingRunner)
    hold('budget', "Today's budget is used (daily_budget_usd or daily_token_budget). Work goes on after 00:00 UTC.");
  if (inOutage.length > 0)
    hold('outage', `${inOutage.join(', ')} starts nothing new until an issue that met an outage gets through.`);
  if (unserved.length > 0) hold('runner', `No runner${tagged} can run ${unserved.join(' or ')} at present.`);
  return holds;
}
