// The end of `investigate`.
import * as z from 'zod';
import { Investigation } from '../protocol/answers.ts';
import { NEEDS_TRIAGE_LABEL } from '../protocol/labels.ts';
import { outcomeOf } from '../protocol/outcome.ts';
import type { Answered } from '../protocol/result.ts';
import { clip, oneLine } from '../protocol/text.ts';
import { attemptFailed } from './attempts.ts';
import type { Transition } from './events.ts';
import { countDone, exitStage, parked, postOutcome, quarantine, write } from './phases.ts';
import { newTask, resume } from './stages.ts';
import type { AgentTask, Phase } from './state.ts';
import { question } from './wording.ts';

const MOST_LINES = 300;

export function investigated(transition: Transition, task: AgentTask, result: Answered): Phase {
  const { state, settings, now } = transition;
  const parsed = Investigation.safeParse(result.answer);
  if (!parsed.success) return attemptFailed(transition, task, 'malformed', z.prettifyError(parsed.error));
  const { decision, reason, scope_files, loc_estimate } = parsed.data;
  const gist = clip(oneLine(reason), 400);

  if (decision === 'fix' && loc_estimate > MOST_LINES)
    return quarantine(
      transition,
      task,
      { at: 'investigate', over: 'size', count: loc_estimate, limit: MOST_LINES },
      reason,
    );
  exitStage(transition, decision, reason);
  if (decision === 'fix') {
    state.change.plan = { reason, scopeFiles: scope_files };
    // An investigation cannot act on guidance, so the stage that can is given all of it.

    return resume(transition, newTask('implement', task.guidance));
  }
  if (decision === 'triage') {
    write(transition, { kind: 'add-labels', names: [NEEDS_TRIAGE_LABEL] });
    write(transition, { kind: 'comment', body: question(reason, NEEDS_TRIAGE_LABEL) });
    return parked(task, 'surfaced', { code: 'question', question: gist }, { name: NEEDS_TRIAGE_LABEL, written: false });
  }
  // A person who reopened it, or has just given guidance, is not overruled.
  if (settings.close === 'propose' || state.change.reopened || state.guidance !== null)
    return parked(task, 'surfaced', { code: 'proposes-close', why: gist });
  postOutcome(transition, outcomeOf('done', 'Closed without a change', reason));
  write(transition, { kind: 'close-issue' });
  countDone(transition);
  return { name: 'done', reason: { code: 'closed-unchanged', why: gist }, at: now, closing: true };
}
