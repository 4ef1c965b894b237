import * as z from 'zod';
import { Investigation } from '../protocol/answers.ts';
import { NEEDS_TRIAGE_LABEL } from '../protocol/labels.ts';
import { outcomeOf } from '../protocol/outcome.ts';
import type { Answered } from '../protocol/result.ts';
import { clip, oneLine } from '../protocol/text.ts';
import { attemptFailed } from './attempts.ts';
import type { Step } from './events.ts';
import { conclude, exit, quarantine, settle, write } from './moves.ts';
import { enter } from './stages.ts';
import { question } from './wording.ts';

const MOST_LINES = 300;

export function investigated(step: Step, result: Answered): void {
  const { flow, facts, settings } = step;
  const parsed = Investigation.safeParse(result.answer);
  if (!parsed.success) return attemptFailed(step, 'malformed', z.prettifyError(parsed.error));
  const { decision, reason, scope_files, loc_estimate } = parsed.data;
  const gist = clip(oneLine(reason), 400);

  if (decision === 'fix' && loc_estimate > MOST_LINES) {
    const summary = `about ${loc_estimate} lines, over the limit of ${MOST_LINES}; split the issue`;
    return quarantine(step, 'investigate', summary, { notes: reason });
  }
  exit(step, decision, reason);
  if (decision === 'fix') {
    flow.plan = { reason, scopeFiles: scope_files };
    return enter(step, 'implement');
  }
  if (decision === 'triage') {
    write(step, { kind: 'add-labels', names: [NEEDS_TRIAGE_LABEL] });
    write(step, { kind: 'comment', on: facts.number, body: question(reason, NEEDS_TRIAGE_LABEL) });
    flow.parkedBy = { label: NEEDS_TRIAGE_LABEL, written: false };
    return settle(step, 'surfaced', `needs-triage: ${gist} (answer, then remove ${NEEDS_TRIAGE_LABEL})`);
  }
  if (settings.close === 'propose')
    return settle(step, 'surfaced', `Proposes to close: ${gist} (close it, or: sluice retry ${facts.ref})`);
  conclude(
    step,
    'done',
    outcomeOf('done', 'Closed without a change', reason),
    `Closed without a change: ${gist}`,
    null,
  );
  write(step, { kind: 'close-issue' });
  step.effects.push({ kind: 'tally', as: 'done' });
}
