// What news of the pull request means: people's acts first, then feedback, then the merge.
import { DAY, millis, MINUTE, SECOND } from '../protocol/duration.ts';
import { explain } from '../protocol/reasons.ts';
import { writesCode } from '../protocol/vocabulary.ts';
import { holdOn } from './eligibility.ts';
import type { EventOf, PullFeedback, PullSnapshot, Transition } from './events.ts';
import { answers, type CiStatus, ciStatus, feedbackFor, replacementDueBy } from './feedback.ts';
import { approachMerge, nextPoll, recheckMerge } from './merging.ts';
import { block, exitStage, finish, parked, parkedOf, quarantine, removeOwnLabels, write } from './phases.ts';
import { agentTaskOf, isSettled, openPullOf, takesFeedback } from './selectors.ts';
import { moveHead, newTask, recordPull, resume, showGates } from './stages.ts';
import type { AgentTask, Head, OwnPull, Phase, PhaseOf } from './state.ts';

/** How long a forge may go on showing the head from before a push. */
const LAG_MS = MINUTE;
/** The most fixes of each kind. What calls for one more is quarantined. */
const MOST_FIXES = { ci: 1, conflicts: 2, reviews: 5 };

export function pullOpened(
  transition: Transition,
  phase: Phase,
  { pull, baseHasChecks }: EventOf<'pull-opened'>,
): Phase {
  const { change } = transition.state;
  if (change.pull || change.branch !== pull.branch) return phase;
  // If it was merged or closed at once, the next reading finds that.
  recordPull(transition, { ...pull, state: 'open' }, baseHasChecks);
  return phase.name === 'running' || isSettled(phase) ? phase : resume(transition, null);
}

export function pullRefused(transition: Transition, phase: PhaseOf<'opening'>, event: EventOf<'write-refused'>): Phase {
  if (event.write !== 'open-pull') return phase;
  return block(transition, phase.task, { code: 'pull-refused', detail: event.message });
}

export function pullSeen(transition: Transition, phase: Phase, seen: EventOf<'pull-seen'>): Phase {
  const { state, now } = transition;
  const [pull, head] = [openPullOf(state.change), state.change.head];
  if (pull?.number !== seen.pull.number || head?.sha !== seen.knownHead) return phase;
  pull.state = seen.pull.state;
  if (pull.state === 'merged') return merged(transition, phase, pull, seen);
  if (pull.state === 'closed') return closed(transition, phase, pull);

  // A writing job's own push can show before its result does. Nothing is lost by waiting: it is all read again.
  if (phase.name === 'running' && writesCode(phase.task.stage)) return phase;
  if (seen.pull.head !== head.sha) {
    const lagging = seen.pull.head === head.replaced && now <= head.since + LAG_MS;
    if (!lagging) return pushedByPerson(transition, phase, seen.pull.head);
    return 'pollAt' in phase ? { ...phase, pollAt: now + SECOND } : phase;
  }
  if (holdOn(transition)) return phase.name === 'ready' ? { ...phase, pollAt: null, keepsDrainAlive: false } : phase;
  if (!seen.feedback || !takesFeedback(phase)) return phase;

  const status = ciStatus(seen.feedback.checks, transition.settings.required_checks);
  head.ci = status.ci;
  head.cancelledSince = status.outstanding === 'cancelled' ? (head.cancelledSince ?? now) : null;
  if (seen.conflict !== null) head.conflictSince = seen.conflict ? (head.conflictSince ?? now) : null;
  const redirected = followFeedback(transition, phase, seen.feedback);
  if (redirected) return redirected;
  if (phase.name === 'ready') return watchChecks(transition, phase, pull, head, status);
  if (phase.name === 'merging') return recheckMerge(transition, phase, status);
  return phase.name === 'merge-gate' ? approachMerge(transition, phase, head, seen, status) : phase;
}

/** Sends all that needs an answer to one fix, or calls off a fix that is no longer needed. Null if neither applies. */
function followFeedback(transition: Transition, phase: Phase, reading: PullFeedback): Phase | null {
  const task = agentTaskOf(phase);
  const inLine = task?.stage === 'fix' ? task : null;
  const needs = feedbackFor(transition, inLine, reading);
  if (needs.feedback.length === 0) return inLine && resume(transition, null);

  // A runner merges the base in while it prepares, so a job that was offered without knowing of a conflict is no use.
  const canKeepJob = inLine !== null && answers(inLine, 'conflict') === answers(needs, 'conflict');
  const fix = Object.assign(inLine ?? newTask('fix'), needs);
  const overBound = boundPassedBy(transition, fix);
  if (overBound) return quarantine(transition, fix, overBound);
  if (canKeepJob || (inLine && phase.name !== 'admitted')) return phase;
  const sources = new Set(fix.feedback.map(({ source }) => source));
  if (!task) exitStage(transition, 'fix', `Sent to fix by: ${[...sources].join(', ')}.`);
  return resume(transition, fix);
}

function boundPassedBy(
  { state: { counters } }: Transition,
  fix: AgentTask,
): Parameters<typeof quarantine>[2] | undefined {
  const bounds = [
    { at: 'ci', over: 'ci', applies: answers(fix, 'ci'), count: counters.ciFixes },
    { at: 'merge', over: 'conflicts', applies: answers(fix, 'conflict'), count: counters.conflictFixes },
    { at: 'fix', over: 'reviews', applies: fix.reviewIds.length > 0, count: counters.reviewFixes },
  ] as const;
  const passed = bounds.find(({ over, applies, count }) => applies && count >= MOST_FIXES[over]);
  return passed && { at: passed.at, over: passed.over, count: passed.count, limit: MOST_FIXES[passed.over] };
}

/** `drain` stays while checks run. CI takes a moment to report on a new head, so expected checks are waited for too. */
function watchChecks(
  transition: Transition,
  phase: PhaseOf<'ready'>,
  pull: OwnPull,
  head: Head,
  { ci, outstanding }: CiStatus,
): Phase {
  const { state, settings, now } = transition;
  const expected = pull.expectsChecks || state.counters.ciFixes > 0 || settings.required_checks.length > 0;
  const mayAppear = expected && (ci === 'none' || outstanding === 'unreadable');
  const patience = outstanding === 'pending' ? DAY : mayAppear ? millis(settings.ci_settle) : 0;
  const keepsDrainAlive = now < Math.max(phase.since + patience, replacementDueBy(transition, head));
  return { ...phase, keepsDrainAlive, pollAt: nextPoll(transition, phase.since, keepsDrainAlive) };
}

/** A person's commits are kept, and judged like any others. */
function pushedByPerson(transition: Transition, phase: Phase, sha: string): Phase {
  const { settings, now } = transition;
  const head = moveHead(transition, sha, 'person');
  showGates(transition);
  if (phase.name === 'ready' && settings.workflow === 'single') {
    head.announced = true;
    return { ...phase, since: now, pollAt: now, keepsDrainAlive: true };
  }
  // The task begins again from the new head. A fix is called off at the next reading if the push has mended its cause.
  const task = agentTaskOf(phase);
  const again = task && !task.kept ? newTask(task.stage, task.guidance) : task;
  const stillParked = parkedOf(phase);
  if (!stillParked) return resume(transition, again);
  stillParked.task = again;
  return phase;
}

function merged(transition: Transition, phase: Phase, pull: OwnPull, seen: PullSnapshot): Phase {
  const { state, issue, settings, now } = transition;
  const { branch, head } = state.change;
  const reason = { code: 'merged', pull: pull.number } as const;
  if (head?.mergeRequested && branch) write(transition, { kind: 'delete-branch', branch });
  // A person may merge at any stage. In `single`, the merge is no stage of Sluice's.
  if (settings.workflow === 'gated')
    transition.exit = { stage: 'merge', decision: 'merged', reason: explain(reason, issue.key).reason };
  if (phase.name !== 'ready') finish(transition, reason);
  removeOwnLabels(transition, phase);
  state.guidance = null;
  // A person chose another base, so the forge may not close the issue.
  const closing = seen.retargeted && issue.open;
  if (closing) write(transition, { kind: 'close-issue' });
  return { name: 'done', reason, at: seen.mergedAt ?? now, closing };
}

function closed(transition: Transition, phase: Phase, pull: OwnPull): Phase {
  const reason = { code: 'pull-closed', pull: pull.number } as const;
  const quietly = parked(null, 'blocked', reason, parkedOf(phase)?.label);
  if (!transition.issue.open) return { name: 'closed', parked: quietly };
  return isSettled(phase) ? quietly : block(transition, null, reason);
}
