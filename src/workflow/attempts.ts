import { outcomeOf } from '../protocol/outcome.ts';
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
