// Retry, cancel and approve, from the command line or as comments.
import { SECOND } from '../protocol/duration.ts';
import { clip } from '../protocol/text.ts';
import { isGate } from '../protocol/vocabulary.ts';
import type { EventOf, Transition } from './events.ts';
import { exitStage, park, parked, removeOwnLabels } from './phases.ts';
import { agentTaskOf, joinGuidance, needsApproval, openPullOf, taskOf } from './selectors.ts';
import { newTask, resume, startOver } from './stages.ts';
import { Counters, type Phase, type PhaseOf, type Task } from './state.ts';

type Retry = Pick<EventOf<'retry'>, 'guidance' | 'fresh'>;

const GUIDANCE_LIMIT = 8000;

/** While an agent works there is nothing to retry. The guidance waits for the next job, and makes sure there is one. */
export function keepGuidance({ state }: Transition, phase: Phase, { guidance }: Retry): Phase {
  if (guidance) {
    state.guidance = joinGuidance(state.guidance, clip(guidance, GUIDANCE_LIMIT));
    state.guidanceIsForGate = phase.name === 'parked' && phase.task !== null && isGate(phase.task.stage);
  }
  return phase;
}

export function retry(transition: Transition, phase: Phase, event: Retry): Phase {
  const { state, issue } = transition;
  if (!issue.open || !(event.guidance || isRetriable(phase, event))) return phase;
  removeOwnLabels(transition, phase);
  transition.effects.push({ kind: 'reset-failures' });
  Object.assign(state, { retried: true, counters: Counters.parse({}) });
  if (event.fresh) state.guidance = null;
  keepGuidance(transition, phase, event);

  if (!openPullOf(state.change) && (event.fresh || state.change.pull)) {
    startOver(transition);
    return resume(transition, null);
  }
  return resume(transition, retriedTask(phase, event));
}

/** Whether a retry with no guidance has anything to do. */
function isRetriable(phase: Phase, { fresh }: Retry): boolean {
  if (phase.name === 'ready') return false;
  return fresh || phase.name === 'parked' || phase.name === 'done' || ('until' in phase && phase.until !== null);
}

/** The same stage with its attempts forgotten. Unless the retry is fresh, it keeps its goal and its guidance. */
function retriedTask(phase: Phase, { guidance, fresh }: Retry): Task {
  const task = taskOf(phase);
  if (task?.kind !== 'agent') return task && guidance ? newTask(task.stage) : task;
  // Work that only failed to be pushed is pushed now, unless a person has asked for something else.
  const kept = task.kept?.approved && !guidance ? task.kept : null;
  return fresh ? newTask(task.stage) : { ...task, tried: [], outages: 0, mending: false, kept };
}

export function dropGuidance({ state }: Transition, phase: Phase): Phase {
  const task = agentTaskOf(phase);
  if (task) task.guidance = null;
  state.guidance = null;
  return phase;
}

export function cancel(transition: Transition, phase: Phase): Phase {
  dropGuidance(transition, phase);
  if (phase.name === 'held' && phase.state === 'skipped') return phase;
  const reason = { code: 'cancelled' } as const;
  // With no reservation, nothing on the tracker says that Sluice is at work, so nothing needs taking back.
  if (transition.state.reservation) return park(transition, taskOf(phase), 'blocked', reason);
  if (phase.name === 'running') exitStage(transition, 'blocked', 'Cancelled by a maintainer.');
  return parked(taskOf(phase), 'blocked', reason);
}

export function approveText(
  transition: Transition,
  phase: PhaseOf<'queued' | 'admitted' | 'held'>,
  { comment }: EventOf<'approve'>,
): Phase {
  const { state, issue, now } = transition;
  // An inspection weighs approving comments itself, against the text as it stood when they were made.
  if (comment || (phase.name === 'held' && !needsApproval(phase))) return phase;
  state.approval = { digest: issue.digest, at: now, proven: false };
  return phase.name === 'held' ? resume(transition, phase.task) : phase;
}

export function approveCommit(
  transition: Transition,
  phase: PhaseOf<'parked'>,
  { comment }: EventOf<'approve'>,
): Phase {
  const kept = agentTaskOf(phase)?.kept;
  // A comment from before the commit existed cannot have meant it.
  if (!kept || kept.approved || (comment && comment.at + SECOND <= kept.at)) return phase;
  kept.approved = true;
  return resume(transition, phase.task);
}
