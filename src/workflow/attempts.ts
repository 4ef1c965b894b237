import { outcomeOf } from '../protocol/outcome.ts';
import type { Answered, Bound } from '../protocol/result.ts';
import { clip } from '../protocol/text.ts';
import type { Step } from './events.ts';
import { exit, park, quarantine, queue } from './moves.ts';

/** The first try, a plain retry, and one with the if-stuck prompt. */
const MOST_ATTEMPTS = 3;

/** One rung down the retry ladder. */
export function attemptFailed(step: Step, how: 'crashed' | 'timed-out' | 'malformed', detail: string): void {
  const { flow, settings } = step;
  exit(step, how, detail);
  const attempts = flow.tried.push(clip(detail, 2000));
  if (attempts < MOST_ATTEMPTS) return queue(step, `Attempt ${attempts} at ${flow.stage} failed. ${clip(detail, 300)}`);

  const summary = `${attempts} attempts gave no usable answer`;
  if (settings.workflow === 'single') return park(step, outcomeOf('failed', summary), { detail });
  quarantine(step, flow.stage ?? 'investigate', summary, { detail });
  step.effects.push({ kind: 'tally', as: 'failed' });
}

const BOUNDS: Record<Bound, string> = {
  time: 'It reached its time limit',
  silence: 'The agent stayed silent past max_silence',
  turns: 'It used all its turns (max_turns)',
  tokens: 'It used all its tokens (token_budget)',
  money: 'It used all its money (max_budget_usd or issue_budget_usd)',
  progress: 'The agent stopped making progress',
};

/** Another attempt may be quicker. It would only meet any other bound again, at the same price. */
export function reachedBound(step: Step, bound: Bound, { outcome, detail }: Answered): void {
  if (step.settings.workflow === 'gated' && (bound === 'time' || bound === 'silence'))
    return attemptFailed(step, 'timed-out', BOUNDS[bound]);
  park(step, outcomeOf('failed', BOUNDS[bound], outcome?.retrospective), { detail: detail ?? undefined });
}
