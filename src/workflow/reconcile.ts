// Brings a phase in line with what the tracker says now, and with the clock.
import { explain } from '../protocol/reasons.ts';
import { sameName } from '../protocol/text.ts';
import { retry } from './commands.ts';
import { holdOn } from './eligibility.ts';
import type { EventOf, Transition } from './events.ts';
import { exitStage, held, parked, parkedOf, write } from './phases.ts';
import { reserve } from './reservations.ts';
import { taskOf, wakeAt } from './selectors.ts';
import { resume, startOver } from './stages.ts';
import { Counters, type Phase, type PhaseOf } from './state.ts';

export function holdIfIneligible(transition: Transition, phase: Phase): Phase {
  const hold = holdOn(transition);
  return hold ? held(taskOf(phase), hold) : phase;
}

export function reconcileWorking(transition: Transition, phase: PhaseOf<'running' | 'opening'>): Phase {
  const { state, issue, now } = transition;
  const hold = holdOn(transition);
  // A new blocker does not undo work that is under way.
  if (hold && hold.state !== 'waiting') {
    if (phase.name === 'running') exitStage(transition, 'stopped', explain(hold.reason, issue.key).reason);
    return held(phase.task, hold);
  }
  if (state.reservation && now >= (wakeAt({ ...state, phase }) ?? Infinity))
    reserve(transition, phase.task.stage, state.reservation.runner);
  return phase;
}

/** Only an inspection can see some causes of a hold, so the issue is queued, and held again if its cause remains. */
export function resumeWhenDue(transition: Transition, phase: PhaseOf<'backoff' | 'held'>): Phase {
  const backingOff = phase.name === 'backoff' && transition.now < phase.until;
  return backingOff ? holdIfIneligible(transition, phase) : resume(transition, phase.task);
}

export function reconcileParked(transition: Transition, phase: PhaseOf<'parked'>): Phase {
  const { issue } = transition;
  if (!issue.open) return phase.state === 'done' ? phase : { name: 'closed', parked: phase };
  const { label } = phase;
  const unlabelled = label?.written && !issue.labels.some((name) => sameName(name, label.name));
  return unlabelled ? retry(transition, phase, { guidance: null, fresh: false }) : phase;
}

export const restoreIfOpen = (transition: Transition, phase: PhaseOf<'closed'>): Phase =>
  transition.issue.open ? reconcileParked(transition, phase.parked) : phase;

export function closeIfMerged(transition: Transition, phase: PhaseOf<'done'>): Phase {
  const { open, closesOnMerge } = transition.issue;
  if (!open || closesOnMerge || phase.closing) return phase;
  write(transition, { kind: 'close-issue' });
  return { ...phase, closing: true };
}

export function reopened(transition: Transition, _: PhaseOf<'done'>, { by, trusted }: EventOf<'reopened'>): Phase {
  startOver(transition, true);
  Object.assign(transition.state, { counters: Counters.parse({}), counted: false });
  // Otherwise a stranger could have one approval paid for again and again.
  return trusted ? resume(transition, null) : parked(null, 'surfaced', { code: 'reopened-by-stranger', by });
}

/** Until the label is known to be on the issue, its absence does not mean that a person took it off. */
export function labelled(_: Transition, phase: Phase, { names }: EventOf<'labelled'>): Phase {
  const label = parkedOf(phase)?.label;
  if (label && names.includes(label.name)) label.written = true;
  return phase;
}

export function triaged(transition: Transition, phase: Phase, event: EventOf<'triaged'>): Phase {
  write(transition, event.write);
  transition.exit = { stage: 'triage', decision: event.write.mode, reason: event.reason };
  return phase;
}
