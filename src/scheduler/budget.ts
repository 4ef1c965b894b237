// What the daily budgets let a job spend.
import type { DailyBudgets, Unit } from '../ledger/budgets.ts';
import type { Ceiling } from '../ledger/slots.ts';
import { dollars, grouped } from '../protocol/display.ts';
import { type Settings, SHARED_DAILY_BUDGET } from '../protocol/settings.ts';
import { LEAST } from '../workflow/allowance.ts';

const UNITS = ['usd', 'tokens'] as const;

/** The budget of which nothing is left, with no running job that could give some back. */
export const exhausted = (today: DailyBudgets): Unit | undefined =>
  UNITS.find((unit) => today[unit].left < LEAST[unit] && today[unit].running === 0);

/** A job's ceilings, which never add up to more than the day's. Null if it must wait. */
export function ceilingFor({ usd, tokens }: Record<Unit, number>, today: DailyBudgets): Ceiling | null {
  const short = UNITS.filter((unit) => today[unit].left < { usd, tokens }[unit]);
  // Running jobs seldom reach their ceilings, so waiting for them beats starting with a small one.
  if (exhausted(today) || short.some((unit) => today[unit].running > 0)) return null;
  return {
    usd: Math.min(usd, today.usd.left),
    tokens: Math.floor(Math.min(tokens, today.tokens.left)),
    cappedByDailyBudget: short.length > 0,
  };
}

/** The daily budget that a scope draws on, for a person. */
export function budgetName(settings: Settings, unit: Unit): string {
  const setting = unit === 'usd' ? 'daily_budget_usd' : 'daily_token_budget';
  const limit = settings[setting] ?? SHARED_DAILY_BUDGET[unit];
  const amount = unit === 'usd' ? dollars(limit) : `${grouped(limit)} tokens`;
  return `${amount}, ${settings[setting] === undefined ? 'shared by the scopes that set no' : 'set by'} ${setting}`;
}
