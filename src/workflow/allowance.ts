// What an issue may use between retries, over all its jobs.
import type { Reason } from '../protocol/reasons.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Amounts, Measure, Transition } from './events.ts';
import { costOf } from './selectors.ts';

const MEASURES: Measure[] = ['usd', 'tokens', 'turns'];

/** Less than this buys nothing. */
export const LEAST: Amounts = { usd: 0.01, tokens: 1, turns: 1 };

const SETTINGS = {
  usd: { job: 'max_budget_usd', issue: 'issue_budget_usd' },
  tokens: { job: 'token_budget', issue: 'issue_token_budget' },
  turns: { job: 'max_turns', issue: 'issue_max_turns' },
} as const;

const left = (settings: Settings, used: Amounts, measure: Measure): number =>
  settings[SETTINGS[measure].issue] - used[measure];

/** The next job's own limits, cut to what its issue has left. Triage has no issue. */
export function jobLimits(settings: Settings, used?: Amounts): Amounts {
  const limit = (measure: Measure): number =>
    Math.max(
      Math.min(settings[SETTINGS[measure].job], used ? left(settings, used, measure) : Infinity),
      LEAST[measure],
    );
  return { usd: limit('usd'), tokens: limit('tokens'), turns: limit('turns') };
}

/** A job that reaches its limit on this measure leaves the issue nothing. */
export const isLastJob = (settings: Settings, used: Amounts, measure: Measure): boolean =>
  left(settings, used, measure) <= settings[SETTINGS[measure].job];

export const usedUp = (settings: Settings, used: Amounts): Measure | undefined =>
  MEASURES.find((measure) => left(settings, used, measure) <= 0);

export function charge(used: Amounts, more: Amounts): void {
  for (const measure of MEASURES) used[measure] += more[measure];
}

export function usedUpReason({ settings, state }: Transition, measure: Measure): Reason {
  const limit = settings[SETTINGS[measure].issue];
  const spending = { spent: costOf(state), lostJobs: state.counters.lostRunners };
  return measure === 'usd'
    ? { code: 'issue-budget', usd: limit, ...spending }
    : { code: `issue-${measure}`, limit, used: state.counters[measure], ...spending };
}
