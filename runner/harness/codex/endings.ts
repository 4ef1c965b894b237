// What Codex's turns and goal statuses mean.
import { goalMet, goalUnmet } from '../goal.ts';
import type { Ending } from '../harness.ts';
import { blocked } from '../refusals.ts';
import { providerFailure, usageLimit } from '../provider-errors.ts';
import { LOG_IN } from './login.ts';
import type { Turn } from './messages.ts';

const STATUSES: Record<string, number | undefined> = { unauthorized: 401, badRequest: 400 };

/** Null for a turn that ended normally. */
export function failureOf(turn: Turn | null): Ending | null {
  if (turn?.status === 'interrupted') return { kind: 'crashed', reason: 'codex was interrupted' };
  if (!turn?.error) return null;
  const { message, codexErrorInfo: info } = turn.error;
  // A subscription's token was refused, and Sluice does not answer Codex's request for another.
  if (message.startsWith('auth refresh request failed'))
    return providerFailure('it has expired or was revoked', 401, LOG_IN);
  if (typeof info !== 'string') return providerFailure(message, Object.values(info ?? {})[0]?.httpStatusCode, LOG_IN);
  if (/(usage|Spend)LimitExceeded$/.test(info)) return usageLimit(message);
  // The task itself is the cause, so trying it again later would not help.
  if (/^contextWindow|Policy(Violation)?$|^tooManyDenials|^sandboxError/.test(info)) {
    return { kind: 'crashed', reason: `codex failed: ${message}` };
  }
  // For a 400, and for no other status, the message is the provider's bare reply.
  return providerFailure(message, message.startsWith('{') ? 400 : STATUSES[info], LOG_IN);
}

/** A failed turn also leaves its goal `blocked`, so the turn is asked first. */
export function goalEnding(status: string, turn: Turn | null, closing: string): Ending {
  if (status === 'complete') return goalMet(closing);
  if (status === 'usageLimited') return usageLimit(turn?.error?.message ?? 'Codex gave no details');
  if (status === 'budgetLimited') return { kind: 'bound', bound: 'tokens' };
  return failureOf(turn) ?? goalUnmet(closing, blocked(`Codex's goal is ${status}`, closing));
}
