import type { Ceiling, RemainingBudget } from '../ledger/slots.ts';
import type { Settings } from '../protocol/settings.ts';

/** Less than a cent buys nothing. */
const LEAST_USD = 0.01;

export const isSpent = (remaining: Pick<RemainingBudget, 'usd' | 'tokens'>): boolean =>
  remaining.usd < LEAST_USD || remaining.tokens < 1;

/** A job's ceilings, which never add up to more than the day's. Null if it must wait. */
export function ceilingFor(settings: Settings, issueUsd: number, remaining: RemainingBudget): Ceiling | null {
  const usd = Math.max(Math.min(settings.max_budget_usd, settings.issue_budget_usd - issueUsd), LEAST_USD);
  const tokens = settings.token_budget;
  if (usd <= remaining.usd && tokens <= remaining.tokens) return { usd, tokens, cappedByDailyBudget: false };
  // Running jobs seldom reach their ceilings, so waiting for them beats starting with a small one.
  if (isSpent(remaining) || remaining.running > 0) return null;
  return {
    usd: Math.min(usd, remaining.usd),
    tokens: Math.floor(Math.min(tokens, remaining.tokens)),
    cappedByDailyBudget: true,
  };
}
