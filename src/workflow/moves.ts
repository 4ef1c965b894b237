// The few ways in which an issue changes state. Every rule is made of these.
import { NEEDS_TRIAGE_LABEL, QUARANTINE_LABEL, STAGE_LABEL_PREFIX } from '../protocol/labels.ts';
import { type Outcome, outcomeOf } from '../protocol/outcome.ts';
import type { IssueState } from '../protocol/vocabulary.ts';
import type { Step } from './events.ts';
import { type Flow, hasBegun, hasOpenPull } from './flow.ts';
import { release } from './reservations.ts';
import { type Standing, standing } from './standing.ts';
import { outcomeComment } from './wording.ts';
import type { Write } from './writes.ts';

export function set({ flow }: Step, fields: Partial<Flow>): void {
  Object.assign(flow, fields);
}

export function write(step: Step, what: Write): void {
  step.effects.push({ kind: 'write', write: what });
}

/** Closes the current stage in the audit log. The first word on it stands. */
export function exit(step: Step, decision: string, reason: string): void {
  if (step.flow.stage) step.exit ??= { stage: step.flow.stage, decision, reason };
}

export function become(step: Step, state: IssueState, reason: string): void {
  set(step, { state, reason, resumeAt: null, pollAt: null, patient: false });
}

export function endJob({ flow, effects }: Step): void {
  if (flow.job === 'admitted') {
    effects.push({ kind: 'withdraw' });
    flow.job = null;
    if (!hasBegun(flow)) flow.admittedAt = null;
  } else if (flow.job === 'running') {
    effects.push({ kind: 'abort' });
    flow.job = 'ending';
  }
}

export function standingOf({ flow, facts }: Step): Standing {
  return standing({ ...facts, named: facts.named || (flow.named && hasOpenPull(flow)) });
}

/** Steps back without ending the workflow: it goes on by itself when the cause has passed. */
export function hold(step: Step, state: Standing['state'], reason: string, until: number | null = null): void {
  endJob(step);
  release(step);
  become(step, state, reason);
  step.flow.resumeAt = until;
  step.flow.counters.outages = 0;
}

/** Back in line for its current stage, if the facts allow. */
export function queue(step: Step, reason?: string): void {
  const { state, reason: plain } = standingOf(step);
  if (state !== 'queued') return hold(step, state, plain);
  endJob(step);
  const { flow } = step;
  become(step, state, reason ?? (hasBegun(flow) && flow.stage ? `Waiting for a slot for ${flow.stage}.` : plain));
}

/** Ends the workflow, with no outcome comment. */
export function settle(step: Step, state: IssueState, reason: string): void {
  endJob(step);
  release(step);
  become(step, state, reason);
  step.flow.settled = true;
  step.flow.counters.outages = 0;
  if (step.flow.watch) step.flow.watch.merging = false;
}

/** Ends the workflow with an outcome comment, which also ends the reservation. */
export function conclude(step: Step, state: IssueState, outcome: Outcome, reason: string, advice: string | null): void {
  step.flow.reservation = null;
  settle(step, state, reason);
  write(step, { kind: 'comment', on: step.facts.number, body: outcomeComment(outcome, step.flow, advice) });
}

const sentence = (text: string): string => (/[.!?…]$/.test(text) ? text : `${text || 'No reason given'}.`);

interface Parking {
  state?: 'quarantined';
  /** For the operator. The public thread gets the summary alone. */
  detail?: string;
  /** What a person does next, as a command and as a comment. */
  verb?: 'retry' | 'approve';
  also?: string;
}

export function park(step: Step, outcome: Outcome, { state, detail, verb = 'retry', also = '' }: Parking = {}): void {
  const why = [outcome.summary, ...(detail ? [detail] : [])].map(sentence).join(' ');
  const reason = `${why} Next: sluice ${verb} ${step.facts.ref}`;
  const parked = state ?? outcome.status;
  exit(step, parked, why);
  conclude(step, parked, outcome, reason, `To go on, ${also}comment \`/sluice ${verb}\`.`);
  write(step, { kind: 'notify', event: 'parked', text: `is ${parked}: ${sentence(outcome.summary)}` });
  if (parked === 'failed') step.effects.push({ kind: 'tally', as: 'failed' });
}

/** What stops one issue like this is likely to stop the next, after another paid job. So it counts as a failure. */
export function block(step: Step, summary: string, detail?: string): void {
  park(step, outcomeOf('blocked', summary), { detail });
  step.effects.push({ kind: 'tally', as: 'failed' });
}

export function removeOwnLabels(step: Step): void {
  const { flow, facts } = step;
  const isOwn = (label: string): boolean =>
    label === QUARANTINE_LABEL || label === NEEDS_TRIAGE_LABEL || label.startsWith(STAGE_LABEL_PREFIX);
  const names = [...new Set([...facts.labels.filter(isOwn), ...(flow.parkedBy ? [flow.parkedBy.label] : [])])];
  if (names.length > 0) write(step, { kind: 'remove-labels', names });
  flow.parkedBy = null;
}

export function quarantine(
  step: Step,
  at: string,
  summary: string,
  more: { detail?: string; notes?: string } = {},
): void {
  const stage = at === 'security-review' ? 'security' : at;
  write(step, { kind: 'add-labels', names: [QUARANTINE_LABEL, STAGE_LABEL_PREFIX + stage] });
  step.flow.parkedBy = { label: QUARANTINE_LABEL, written: false };
  park(step, outcomeOf('blocked', `Quarantined at ${stage}: ${summary}`, more.notes), {
    state: 'quarantined',
    detail: more.detail,
    also: `remove the \`${QUARANTINE_LABEL}\` label or `,
  });
}
