// The state machine of both workflows: no I/O and no clock.
import { adopt, admitted, inspected, outreserved, recalled, started } from './dispatching.ts';
import type { Decision, Event, EventOf, Situation, Step } from './events.ts';
import { type Flow, hasBegun } from './flow.ts';
import { mergeAnswered } from './merging.ts';
import { block, write } from './moves.ts';
import { approve, cancel, retry } from './people.ts';
import { pullSeen } from './pulls.ts';
import { renewalAt } from './reservations.ts';
import { finished } from './results.ts';
import { reviewed } from './review.ts';

export function decide(flow: Flow, event: Event, situation: Situation): Decision {
  const step: Step = { ...situation, flow: structuredClone(flow), effects: [], exit: null };
  if ('comment' in event && event.comment) {
    if (event.comment.id <= flow.heard) return { flow, effects: [], exit: null };
    step.flow.heard = event.comment.id;
  }
  const rule = RULES[event.kind] as (step: Step, event: Event) => void;
  rule(step, event);
  // It will be admitted as new work again, and must not count against `--limit` twice.
  if (!step.flow.settled && !step.flow.job && !hasBegun(step.flow)) step.flow.admittedAt = null;
  return { flow: step.flow, effects: step.effects, exit: step.exit };
}

/** When the flow next needs a `reviewed` event. */
export function wakeAt(flow: Flow): number | null {
  const times = [flow.resumeAt, flow.pollAt, renewalAt(flow)].filter((time) => time !== null);
  return times.length > 0 ? Math.min(...times) : null;
}

const RULES: { [Kind in Event['kind']]: (step: Step, event: EventOf<Kind>) => void } = {
  admitted,
  recalled,
  reviewed,
  inspected,
  started,
  outreserved,
  finished,
  retry,
  cancel,
  approve,
  'pull-seen': pullSeen,
  'merge-answered': mergeAnswered,

  'pull-opened'(step, { pull, baseHasChecks }) {
    step.flow.expectsChecks = baseHasChecks;
    if (step.flow.opening !== null && step.flow.branch === pull.branch) adopt(step, pull);
  },

  labelled({ flow }, { names }) {
    if (flow.parkedBy && names.includes(flow.parkedBy.label)) flow.parkedBy.written = true;
  },

  'write-refused'(step, { write: kind, message }) {
    if (kind === 'merge') mergeAnswered(step, { kind: 'merge-answered', refusal: message });
    if (kind === 'open-pull' && !step.flow.settled) block(step, 'The forge refused its pull request', message);
  },

  triaged(step, event) {
    write(step, event.write);
    step.exit = { stage: 'triage', decision: event.write.mode, reason: event.reason };
  },
};
