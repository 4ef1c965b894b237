// The merge gate. This is the only place that asks for a merge.
import { DAY, HOUR, millis, MINUTE, SECOND } from '../protocol/duration.ts';
import { type Reason, type ReasonOf, sentence } from '../protocol/reasons.ts';
import { stagePlan } from '../protocol/stages.ts';
import { clip } from '../protocol/text.ts';
import type { EventOf, PullSnapshot, Transition } from './events.ts';
import { type CiStatus, replacementDueBy } from './feedback.ts';
import { block, write } from './phases.ts';
import { openGate } from './selectors.ts';
import { resume } from './stages.ts';
import type { Head, Phase, PhaseOf } from './state.ts';
import { pullTitle } from './wording.ts';

/** How long after a reading a merge may still rely on it. */
const EVIDENCE_LIFE_MS = MINUTE;
/** A forge refuses for a moment while it rechecks. After this many refusals it is taken to want a person. */
const QUICK_REFUSALS = 3;
/** How often in a row a forge that is still working out its rules is asked, with pauses that double from a second. */
const QUICK_UNKNOWNS = 8;
const FASTEST_POLL_MS = 10 * SECOND;

type Wait = ReasonOf<'merge-waits'>['on'];
const FOR_PEOPLE: Wait[] = ['branch-rules', 'checks-access', 'checks-approval', 'checks-cancelled', 'reviewer'];

export function approachMerge(
  transition: Transition,
  phase: PhaseOf<'merge-gate'>,
  head: Head,
  seen: PullSnapshot,
  { ci, outstanding, names }: CiStatus,
): Phase {
  const { state, issue, settings, now } = transition;
  const { watch } = phase;
  const pull = seen.pull.number;
  const wait = (on: Wait, keepsDrainAlive: boolean, latest = Infinity): Phase => {
    const pollAt = Math.min(nextPoll(transition, watch.since, keepsDrainAlive), latest);
    return { ...phase, reason: { code: 'merge-waits', pull, on }, pollAt, keepsDrainAlive };
  };
  const stillGreen = watch.green?.names === names ? watch.green : { names, since: now };
  // Many projects run their real tests only once a pull request is no draft.
  watch.green = ci === 'green' && !seen.pull.draft ? stillGreen : null;

  if (settings.merge !== 'auto' || openGate(state.change)) return resume(transition, null);
  const { justAnswered } = watch;
  watch.justAnswered = false;
  if (justAnswered && head.conflictSince === null) return phase;
  if (state.stoppingJob) return wait('stopped-job', true);
  if (seen.retargeted) return wait('retargeted', false);

  // The time that people took is not held against the checks that follow.
  const waitsForCi = outstanding === 'pending' || (ci === 'none' && settings.ci === 'required');
  if (waitsForCi && phase.reason.code === 'merge-waits' && FOR_PEOPLE.includes(phase.reason.on)) watch.since = now;

  const patience = stagePlan(settings, 'merge').timeoutMs;
  const waited = now - watch.since;
  if (seen.pull.draft) return wait('mark-ready', waited < EVIDENCE_LIFE_MS);
  if (head.conflictSince !== null) return wait('conflict', true);
  if (outstanding === 'unreadable') return wait('checks-access', false);
  if (outstanding === 'needs-approval') return wait('checks-approval', false);
  if (outstanding === 'cancelled') {
    const dueBy = replacementDueBy(transition, head);
    return now < dueBy ? wait('checks', true, dueBy) : wait('checks-cancelled', false);
  }
  if (ci === 'pending')
    return waited > Math.max(DAY, patience)
      ? block(transition, null, { code: 'checks-stuck' })
      : wait('checks', waited < patience);
  if (ci === 'none' && settings.ci === 'required') {
    if (waited < patience) return wait('checks-to-start', true);
    return block(transition, null, {
      code: 'checks-missing',
      required: settings.required_checks.length > 0,
      ms: patience,
    });
  }
  if (ci === 'none' && !head.verified) return block(transition, null, { code: 'unverified' });

  const settledAt =
    watch.green && settings.required_checks.length === 0 ? watch.green.since + millis(settings.ci_settle) : 0;
  if (now < settledAt) return wait('checks-to-settle', true, settledAt);
  if (seen.feedback?.changeRequests.length !== 0) return wait('reviewer', false);

  const title = `${pullTitle(state.title, issue.key)} (#${pull})`;
  write(transition, { kind: 'merge', pull, sha: head.sha, title, before: now + EVIDENCE_LIFE_MS });
  head.mergeRequested = true;
  const reason = watch.refusals < QUICK_REFUSALS ? ({ code: 'merging', pull } as const) : phase.reason;
  return { name: 'merging', reason, watch, pollAt: nextPoll(transition, watch.since, true) };
}

/** A check can start or run again while the merge waits in the outbox. Leaving `merging` withdraws that write. */
export function recheckMerge(transition: Transition, phase: PhaseOf<'merging'>, { ci }: CiStatus): Phase {
  const { reason, watch } = phase;
  if (ci === (watch.green ? 'green' : 'none')) return { ...phase, pollAt: nextPoll(transition, watch.since, true) };
  return {
    name: 'merge-gate',
    reason,
    watch: { ...watch, green: null },
    pollAt: transition.now,
    keepsDrainAlive: true,
  };
}

/** An accepted merge counts only once a reading of the pull request confirms it. */
export function mergeAnswered(
  transition: Transition,
  { watch, reason }: PhaseOf<'merging'>,
  { refusal, rules }: EventOf<'merge-answered'>,
): Phase {
  const { state, now } = transition;
  const tryAgainIn = (seconds: number): Phase => ({
    name: 'merge-gate',
    reason,
    watch,
    pollAt: now + seconds * SECOND,
    keepsDrainAlive: true,
  });
  watch.justAnswered = true;
  // Asking is what sets the forge to work, so even late in a long wait it is asked several times in a row.
  watch.unknowns = rules === 'unknown' ? (watch.unknowns + 1) % QUICK_UNKNOWNS : 0;
  if (watch.unknowns > 0) return tryAgainIn(2 ** (watch.unknowns - 1));
  if (refusal !== null) watch.refusals += rules === 'unknown' ? QUICK_REFUSALS : 1;
  if (refusal === null || watch.refusals < QUICK_REFUSALS) return tryAgainIn(Math.max(watch.refusals, 1));

  const [pull, message] = [state.change.pull?.number ?? 0, clip(refusal, 200)];
  const why: Reason = rules
    ? { code: 'merge-waits', pull, on: 'branch-rules', detail: sentence(message) }
    : { code: 'merge-refused', pull, message };
  const pollAt = nextPoll(transition, watch.since, false);
  return { name: 'merge-gate', reason: why, watch, pollAt, keepsDrainAlive: false };
}

/** Looks less often as a wait gets older. A change to the pull request, a webhook or a kick looks at once. */
export function nextPoll({ settings, now }: Transition, since: number, expectsNews: boolean): number {
  const age = now - since;
  const soonest = Math.min(millis(settings.every), FASTEST_POLL_MS);
  const pause = expectsNews ? Math.min(age / 10, 5 * MINUTE) : Math.min(age / 2, 6 * HOUR);
  return now + Math.round(Math.max(soonest, pause));
}
