// The ways in which an issue is set aside or comes to an end, with what each tells people.
import { NEEDS_TRIAGE_LABEL, QUARANTINE_LABEL, STAGE_LABEL_PREFIX } from '../protocol/labels.ts';
import { type Outcome, outcomeOf } from '../protocol/outcome.ts';
import { commandFor, explain, type Reason, type ReasonOf, sentence, summaryOf } from '../protocol/reasons.ts';
import type { Hold } from './eligibility.ts';
import type { Transition } from './events.ts';
import type { Phase, PhaseOf, Task } from './state.ts';
import { outcomeComment } from './wording.ts';
import type { Write } from './writes.ts';

type Parked = PhaseOf<'parked'>;

export function write({ effects }: Transition, what: Write): void {
  effects.push({ kind: 'write', write: what });
}

/** Closes the current stage in the audit log. If several rules do so in one transition, the first counts. */
export function exitStage(transition: Transition, decision: string, reason: string): void {
  if (transition.stage) transition.exit ??= { stage: transition.stage, decision, reason };
}

export const held = (task: Task, hold: Hold, until: number | null = null): PhaseOf<'held'> => ({
  name: 'held',
  task,
  ...hold,
  until,
});

/** Parks it with no word on the tracker. */
export const parked = (task: Task, state: Parked['state'], reason: Reason, label: Parked['label'] = null): Parked => ({
  name: 'parked',
  task,
  state,
  reason,
  label,
});

/** Posts the outcome comment, which also ends the reservation. */
export function postOutcome(transition: Transition, outcome: Outcome, advice: string | null = null): void {
  transition.state.reservation = null;
  write(transition, { kind: 'comment', body: outcomeComment(outcome, transition.state.change, advice) });
}

/** Parks it, and says so on the tracker and to the operator. `notes` is posted below the summary. */
export function park(
  transition: Transition,
  task: Task,
  state: 'blocked' | 'failed' | 'quarantined',
  reason: Reason,
  notes = '',
): Parked {
  const { issue, effects } = transition;
  const summary = summaryOf(reason, issue.key);
  const byLabel = state === 'quarantined' ? `remove the \`${QUARANTINE_LABEL}\` label or ` : '';
  const advice = `To go on, ${byLabel}comment \`/sluice ${commandFor(reason)}\`.`;
  exitStage(transition, state, explain(reason, issue.key).plainReason);
  postOutcome(transition, outcomeOf(state === 'failed' ? state : 'blocked', summary, notes), advice);
  write(transition, { kind: 'notify', event: 'parked', text: `is ${state}: ${sentence(summary)}` });
  if (state === 'failed') effects.push({ kind: 'count-failure' });
  // This outcome supersedes "ready", so that must be said again once it is true again.
  if (transition.state.change.head) transition.state.change.head.announced = false;
  return parked(task, state, reason);
}

/** For what is likely to stop the next issue too, after another paid job. So it counts as a failure. */
export function block(transition: Transition, task: Task, reason: Reason): Parked {
  transition.effects.push({ kind: 'count-failure' });
  return park(transition, task, 'blocked', reason);
}

export function quarantine(
  transition: Transition,
  task: Task,
  cause: Omit<ReasonOf<'quarantined'>, 'code'>,
  notes?: string,
): Parked {
  const at = cause.at === 'security-review' ? 'security' : cause.at;
  write(transition, { kind: 'add-labels', names: [QUARANTINE_LABEL, STAGE_LABEL_PREFIX + at] });
  const phase = park(transition, task, 'quarantined', { code: 'quarantined', ...cause, at }, notes);
  return { ...phase, label: { name: QUARANTINE_LABEL, written: false } };
}

/** Takes off the labels with which Sluice parked it, including one that the ledger has not seen yet. */
export function removeOwnLabels(transition: Transition, phase: Phase): void {
  const isOwn = (label: string): boolean =>
    label === QUARANTINE_LABEL || label === NEEDS_TRIAGE_LABEL || label.startsWith(STAGE_LABEL_PREFIX);
  const names = new Set(transition.issue.labels.filter(isOwn));
  const label = parkedOf(phase)?.label;
  if (label) names.add(label.name);
  if (names.size > 0) write(transition, { kind: 'remove-labels', names: [...names] });
}

export function parkedOf(phase: Phase): Parked | null {
  if (phase.name === 'closed') return phase.parked;
  return phase.name === 'parked' ? phase : null;
}

/** However often a `fix` finishes it again, an issue is counted once. */
export function countDone({ state, effects }: Transition): void {
  effects.push({ kind: 'reset-failures' });
  if (!state.counted) effects.push({ kind: 'count-done' });
  state.counted = true;
}

export function finish(transition: Transition, reason: Reason): void {
  const { outcome } = transition.state.change;
  const summary = outcome?.summary || summaryOf(reason, transition.issue.key);
  postOutcome(transition, outcomeOf('done', summary, outcome?.retrospective));
  countDone(transition);
}
