// The workflow as a pure function: no I/O and no clock.
import { eligibility } from './eligibility.ts';
import type { Decision, Event, IssueSnapshot, Situation, Transition } from './events.ts';
import { release } from './reservations.ts';
import { agentTaskOf, hasBegun, hasJob, isSettled, reasonOf, stageOf } from './selectors.ts';
import { type Phase, WorkflowState } from './state.ts';
import { TRANSITIONS } from './transitions.ts';

/** The state of an issue that has had no event. The ledger stores none for it. */
export function initialState(issue: Pick<IssueSnapshot, 'open' | 'lane' | 'skipReason'>): WorkflowState {
  const hold = eligibility({ ...issue, key: '', named: false, openBlockers: [], cycle: null });
  return WorkflowState.parse({
    phase: hold ? { name: 'held', ...hold } : { name: 'queued', reason: { code: 'queued' } },
  });
}

export function decide(before: WorkflowState, event: Event, situation: Situation): Decision {
  const { phase, ...rest } = structuredClone(before);
  const transition: Transition = { ...situation, state: rest, stage: stageOf(before), effects: [], exit: null };
  if (!isNew(transition, event)) return { state: before, effects: [], exit: null };

  const row = TRANSITIONS.find(({ from, on }) => on === event.kind && from.includes(phase.name));
  const next = row?.rule(transition, phase, event) ?? phase;
  leave(transition, before.phase, next, event);

  const state = { phase: next, ...transition.state };
  // It will be admitted as new work again, and must not count against `--limit` twice.
  if (!isSettled(next) && !hasJob(state) && !hasBegun(state)) state.admittedAt = null;
  return { state, effects: transition.effects, exit: transition.exit };
}

/** False for a comment that has been acted on already. Otherwise it now counts as acted on. */
function isNew({ state }: Transition, event: Event): boolean {
  if (!('comment' in event) || !event.comment) return true;
  const thread = event.comment.on === 'pull' ? state.change.pull : state;
  if (!thread || event.comment.id <= thread.lastCommentId) return false;
  thread.lastCommentId = event.comment.id;
  return true;
}

/** What leaving a phase always involves, so that no rule can forget it. */
function leave(transition: Transition, from: Phase, to: Phase, event: Event): void {
  const { state, effects } = transition;
  const jobOutlivesPhase = from.name !== to.name && event.kind !== 'started' && event.kind !== 'finished';
  if (jobOutlivesPhase && from.name === 'admitted') effects.push({ kind: 'withdraw-job' });
  if (jobOutlivesPhase && from.name === 'running') {
    effects.push({ kind: 'stop-job' });
    state.stoppingJob = true;
    const task = agentTaskOf(to);
    if (task?.stage === from.task.stage) task.stopped = true;
  }
  if (to.name === 'held' || isSettled(to)) release(transition);

  wakeCycle(transition, to);
}

/** The issues of a cycle of blockers all name it, so they are woken when it forms or ends. */
function wakeCycle({ state, issue, effects }: Transition, phase: Phase): void {
  // Only an inspection can confirm a cycle of the tracker's own links. Waking the others before that would never end.
  if (issue.cycle && (phase.name === 'queued' || phase.name === 'admitted')) return;
  const reason = reasonOf(phase);
  const cycle = reason.code === 'blocker-cycle' ? reason.ids : [];
  if (cycle.join() !== state.cycle.join()) effects.push({ kind: 'wake', issues: [...state.cycle, ...cycle] });
  state.cycle = cycle;
}
