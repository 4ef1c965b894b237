// From the queue to a running agent.
import { DAY, HOUR, MINUTE } from '../protocol/duration.ts';
import { QUARANTINE_LABEL } from '../protocol/labels.ts';
import { sameName } from '../protocol/text.ts';
import { usedUp, usedUpReason } from './allowance.ts';
import { blockedBy } from './eligibility.ts';
import type { EventOf, Inspection, Transition } from './events.ts';
import { block, held, parked } from './phases.ts';
import { reserve } from './reservations.ts';
import { hasBegun, joinGuidance } from './selectors.ts';
import { firstStage, newTask, recordPull, resume } from './stages.ts';
import type { AgentTask, Phase, PhaseOf } from './state.ts';
import { branchName } from './wording.ts';

export const MOST_JOBS = 30;
/** A reservation is withdrawn by an edit, which a tracker does not always count as a change to the issue. */
const RECHECK_MS = 15 * MINUTE;

export function admit(transition: Transition, phase: PhaseOf<'queued'>): Phase {
  const { state, settings, now } = transition;
  if (state.stoppingJob) return phase;
  if (state.counters.jobs >= MOST_JOBS) return block(transition, phase.task, { code: 'job-limit', jobs: MOST_JOBS });
  // Pushing a kept commit takes no agent, and the work is paid for already.
  const measure = phase.task?.kept?.approved ? undefined : usedUp(settings, state.counters);
  if (measure) return block(transition, phase.task, usedUpReason(transition, measure));

  const task = phase.task ?? newTask(firstStage(settings));
  // A change of the `workflow` setting applies to an issue that has no commits and no goal yet.
  const atFirstStage = task.stage === 'work' || task.stage === 'investigate';
  if (atFirstStage && !state.change.head && !task.goal && !task.kept) task.stage = firstStage(settings);
  if (!hasBegun({ ...state, phase })) state.admittedAt = now;
  transition.effects.push({ kind: 'create-job', task });
  return { name: 'admitted', task, reason: phase.reason, inspectedAt: null };
}

export const recall = (transition: Transition, { task }: PhaseOf<'admitted'>): Phase => resume(transition, task);

export function inspected(
  transition: Transition,
  phase: PhaseOf<'admitted'>,
  { inspection }: EventOf<'inspected'>,
): Phase {
  const { state, issue, now } = transition;
  const { task } = phase;
  if (inspection.kind === 'answered') state.lastCommentId = inspection.comment;
  if (!state.retried && issue.labels.some((label) => sameName(label, QUARANTINE_LABEL)))
    return parked(task, 'quarantined', { code: 'quarantine-label' }, { name: QUARANTINE_LABEL, written: true });

  switch (inspection.kind) {
    case 'unapproved':
      return held(task, { state: 'surfaced', reason: { code: 'needs-approval', why: inspection.why } });
    case 'reserved':
      return yieldToReservation(transition, phase, inspection);
    case 'other-pull':
      return held(task, { state: 'skipped', reason: { code: 'other-pull', pull: inspection.pull, by: inspection.by } });
    case 'blocked':
      return held(
        task,
        { state: 'waiting', reason: blockedBy(inspection.by, issue) },
        now + (inspection.unwatched ? HOUR : DAY),
      );
    case 'blocker-unknown': {
      // The token may be given access, which changes nothing on the issue.
      const { kind: code, why, names } = inspection;
      return held(
        task,
        { state: 'surfaced', reason: { code, why, names } },
        why === 'not-found' ? now + HOUR : now + DAY,
      );
    }
    case 'answered':
      return parked(task, inspection.outcome.status, { code: 'earlier-outcome', summary: inspection.outcome.summary });
    case 'clear':
      return offer(transition, phase, inspection);
  }
}

function offer(
  transition: Transition,
  phase: PhaseOf<'admitted'>,
  { issue, approval, ownPull }: Extract<Inspection, { kind: 'clear' }>,
): Phase {
  const { state, now } = transition;
  const { task } = phase;
  Object.assign(state, { title: issue.title, approval, named: state.named || transition.issue.named });
  if (ownPull) {
    recordPull(transition, ownPull);
    return resume(transition, null);
  }
  state.change.branch ??= branchName(transition.issue.key, issue.title, state.change.generation);
  const { feedback, tried } = task;
  const context = {
    issue,
    guidance: joinGuidance(task.guidance, state.guidance),
    feedback,
    plan: state.change.plan,
    tried,
    untriaged: [],
  };
  transition.effects.push({ kind: 'offer-job', task, context });
  return { ...phase, inspectedAt: now };
}

export function start(transition: Transition, { task }: PhaseOf<'admitted'>, { runner }: EventOf<'started'>): Phase {
  const { state } = transition;
  state.counters.jobs += 1;
  // A job that only publishes a kept commit has no agent to give the guidance to.
  if (!task.kept) [task.guidance, state.guidance] = [joinGuidance(task.guidance, state.guidance), null];
  // An investigation may end by only proposing to close, which should leave no trace on the tracker.
  if (task.stage !== 'investigate') reserve(transition, task.stage, runner);
  return { name: 'running', task, reason: { code: 'running', stage: task.stage, runner } };
}

export function yieldToReservation(
  { now }: Transition,
  { task }: { task: AgentTask },
  { by, until }: { by: string; until: number },
): Phase {
  return held(task, { state: 'waiting', reason: { code: 'reserved', by, until } }, Math.min(until, now + RECHECK_MS));
}
