import type { Settings } from '../protocol/settings.ts';

/** Less than a cent buys nothing. */
const LEAST_USD = 0.01;

export interface Purse {
  /** Left of the day's budgets, with running jobs counted at their ceilings. */
  usd: number;
  tokens: number;
  running: number;
}

export interface Allowance {
  usd: number;
  tokens: number;
  /** The day's budget cut it short of the job's own. */
  rationed: boolean;
}

export const isEmpty = (purse: Purse): boolean => purse.usd < LEAST_USD || purse.tokens < 1;

/** A job's ceilings, which never add up to more than the day's. Null if it must wait. */
export function allowanceFor(settings: Settings, issueUsd: number, purse: Purse): Allowance | null {
  const usd = Math.max(Math.min(settings.max_budget_usd, settings.issue_budget_usd - issueUsd), LEAST_USD);
  const tokens = settings.token_budget;
  if (usd <= purse.usd && tokens <= purse.tokens) return { usd, tokens, rationed: false };
  // Running jobs seldom reach their ceilings, so waiting for them beats starting on a small ration.
  if (isEmpty(purse) || purse.running > 0) return null;
  return { usd: Math.min(usd, purse.usd), tokens: Math.floor(Math.min(tokens, purse.tokens)), rationed: true };
}
