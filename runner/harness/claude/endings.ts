// What Claude Code's results and goal verdicts mean. Its exit code and `subtype: "success"` mean nothing.
import * as z from 'zod';
import { goalMet, goalUnmet } from '../goal.ts';
import type { Ending } from '../harness.ts';
import { blocked } from '../refusals.ts';
import { providerFailure, usageLimit } from '../provider-errors.ts';
import type { Result } from './events.ts';
import { LOG_IN } from './login.ts';

/** Null for a turn that ended normally. */
export function failureOf(result: Result, limit: { until: number | null } | null): Ending | null {
  const { subtype, terminal_reason: terminal, api_error_status: status } = result;
  const message = result.errors.join('; ') || result.result || subtype;
  if (subtype === 'error_max_turns') return { kind: 'bound', bound: 'turns' };
  if (subtype === 'error_max_budget_usd') return { kind: 'bound', bound: 'money' };
  if (terminal?.startsWith('aborted')) return { kind: 'crashed', reason: 'claude was interrupted' };
  if (!result.is_error) return null;
  if (limit && status === 429) return usageLimit(message, limit.until ?? undefined);
  if (status || terminal === 'api_error' || message.startsWith('API Error'))
    return providerFailure(message, status, LOG_IN);
  return { kind: 'crashed', reason: `claude failed: ${message}` };
}

export const Verdict = z.object({
  type: z.literal('goal_status'),
  met: z.boolean(),
  reason: z.string().optional(),
  /** Marks that the goal was set or cleared. It is no judgement. */
  sentinel: z.boolean().optional(),
  /** One of the goal's bounds ended it, with work left. */
  unfinished: z.boolean().optional(),
  failed: z.boolean().optional(),
});
export type Verdict = z.infer<typeof Verdict>;

export type GoalStatus = 'met' | 'unfinished' | 'impossible' | 'not met' | 'not judged' | 'cleared';

export function statusOf(verdict: Verdict | undefined): GoalStatus {
  if (!verdict) return 'not judged';
  if (verdict.sentinel) return verdict.met ? 'cleared' : 'not judged';
  if (verdict.met) return verdict.unfinished ? 'unfinished' : 'met';
  return verdict.failed ? 'impossible' : 'not met';
}

/** The ending of a goal whose last turn ended normally. */
export function goalEnding(verdict: Verdict | undefined, closing: string): Ending {
  const status = statusOf(verdict);
  if (status === 'met') return goalMet(closing, verdict?.reason);
  if (status === 'unfinished') return goalUnmet(closing, { kind: 'bound', bound: 'turns' });
  const reason = verdict?.reason ?? "Claude Code's evaluator gave no verdict";
  return goalUnmet(closing, blocked(`the goal is ${status}: ${reason}`, closing));
}
