import { clip } from '../protocol/text.ts';
import type { Transition } from './events.ts';
import { exitStage, park, quarantine } from './phases.ts';
import { resume } from './stages.ts';
import type { AgentTask, Phase } from './state.ts';

/** The first try, a plain retry, and one with the if-stuck prompt. */
const MOST_ATTEMPTS = 3;

/** For a job that gave no usable answer: its stage is tried again, or parked after the last attempt. */
export function attemptFailed(
  transition: Transition,
  task: AgentTask,
  how: 'crashed' | 'timed-out' | 'malformed',
  detail: string,
): Phase {
  exitStage(transition, how, detail);
  const count = task.tried.push(clip(detail, 2000));
  if (count < MOST_ATTEMPTS)
    return resume(transition, task, {
      code: 'attempt-failed',
      attempt: count,
      stage: task.stage,
      detail: clip(detail, 300),
    });
  if (transition.settings.workflow === 'single')
    return park(transition, task, 'failed', { code: 'attempts', count, detail });
  transition.effects.push({ kind: 'count-failure' });
  return quarantine(transition, task, { at: task.stage, over: 'attempts', count, limit: MOST_ATTEMPTS, detail });
}
