// What a look at the pull request means: people's acts first, then feedback, then the merge.
import { DAY, millis, MINUTE, SECOND } from '../protocol/duration.ts';
import type { Feedback } from '../protocol/job.ts';
import { clip, tail } from '../protocol/text.ts';
import { writesCode } from '../protocol/vocabulary.ts';
import { type CiReading, readChecks } from './checks.ts';
import type { EventOf, PullFeedback, Step } from './events.ts';
import { type Flow, hasOpenPull, isParked, takesFeedback, Watch } from './flow.ts';
import { approachMerge, pollLater } from './merging.ts';
import { become, block, endJob, exit, quarantine, removeOwnLabels, set, settle, standingOf, write } from './moves.ts';
import { advance, finish, moveHead, showGates } from './stages.ts';

/** How long a forge may go on showing the head from before a push. */
const LAG_MS = MINUTE;
/** Forgejo reports a conflict while it is still checking, so one must last to count. */
const CONFLICT_SETTLE_MS = 5 * SECOND;
const MOST = { redCi: 2, conflicts: 3, changeRequests: 6 };

export function pullSeen(step: Step, sighting: EventOf<'pull-seen'>): void {
  const { flow, settings, now } = step;
  const { pull } = sighting;
  if (!flow.pull || !hasOpenPull(flow) || flow.pull.number !== pull.number || flow.head !== sighting.knownHead) return;
  flow.pull.state = pull.state;
  if (pull.state === 'merged') return merged(step, pull.number);
  if (pull.state === 'closed') return closed(step, pull.number);

  // A writing job's own push can show before its result does. Nothing is lost by waiting: it is all read again.
  if (flow.job === 'running' && writesCode(flow.stage)) return;
  if (pull.head !== flow.head) {
    if (pull.head !== flow.watch?.replaced || now > flow.watch.since + LAG_MS) return pushedTo(step, pull.head);
    flow.pollAt = now + SECOND;
    return;
  }
  if (!takesFeedback(flow) || standingOf(step).state !== 'queued') {
    // At the merge gate only a poll moves it on, so it keeps looking until the stopped job has reported.
    flow.pollAt = flow.job === 'ending' && flow.stage === 'merge' && !isParked(flow) ? now + 10 * SECOND : null;
    if (flow.settled) flow.patient = false;
    return;
  }

  if (!sighting.feedback) return;
  const reading = readChecks(sighting.feedback.checks, settings.required_checks);
  const watch = (flow.watch ??= Watch.parse({ since: now }));
  const stillGreen = watch.green?.names === reading.names ? watch.green : { names: reading.names, since: now };
  watch.ci = reading.ci;
  // Many projects run their real tests only once a pull request is no draft.
  watch.green = reading.ci === 'green' && !pull.draft ? stillGreen : null;
  watch.conflictSince = sighting.conflict ? (watch.conflictSince ?? now) : null;

  if (takeFeedback(step, sighting.feedback, reading, watch)) return;
  if (flow.stage !== 'merge') flow.pollAt = null;
  else if (flow.settled) pollLater(step, watch, checksAreRunning(step, watch));
  else approachMerge(step, flow.pull.number, watch, sighting);
}

/** CI takes a moment to report on a new head, so where some is expected, silence is waited out too. */
function checksAreRunning({ flow, settings, now }: Step, { ci, since }: NonNullable<Flow['watch']>): boolean {
  if (ci === 'pending') return now < since + DAY;
  const expected = flow.expectsChecks || flow.counters.redCi > 0 || settings.required_checks.length > 0;
  return ci === 'none' && expected && now < since + millis(settings.ci_settle);
}

function merged(step: Step, number: number): void {
  const { flow } = step;
  const reason = `Pull request #${number} is merged.`;
  if (flow.watch?.merging && flow.branch) write(step, { kind: 'delete-branch', branch: flow.branch });
  // A person may merge at any stage. In `single`, the merge is no stage of Sluice's.
  if (step.settings.workflow === 'gated') step.exit = { stage: 'merge', decision: 'merged', reason };
  flow.stage = 'merge';
  if (flow.state === 'done') become(step, 'done', reason);
  else finish(step, reason);
  flow.held = null;
  removeOwnLabels(step);
}

function closed(step: Step, number: number): void {
  const summary = `Pull request #${number} was closed without a merge`;
  if (!step.facts.open) settle(step, 'skipped', `${summary}, and so was the issue.`);
  else if (step.flow.settled) become(step, 'blocked', `${summary}. Next: sluice retry ${step.facts.ref}`);
  else block(step, summary);
}

/** A person's commits are kept, and judged like any others. */
function pushedTo(step: Step, head: string): void {
  const { flow, settings, now } = step;
  moveHead(step, head, 'person');
  flow.feedback = flow.feedback.filter(({ source }) => source === 'reviewer');
  showGates(step);
  if (isParked(flow)) return;
  if (flow.settled && settings.workflow === 'single') return set(step, { pollAt: now, patient: true });
  endJob(step);
  advance(step);
}

/** Sends everything that needs an answer to one fix. */
function takeFeedback(
  step: Step,
  { changeRequests }: PullFeedback,
  reading: CiReading,
  watch: NonNullable<Flow['watch']>,
): boolean {
  const { flow, settings, now } = step;
  const { counters } = flow;
  const isNew = (source: Feedback['source']): boolean => !flow.feedback.some((each) => each.source === source);
  const feedback: Feedback[] = [];

  if (reading.ci === 'red' && isNew('ci')) {
    counters.redCi += 1;
    const reports = reading.failing.map(({ name, detail }) => `Check "${name}" failed.\n${tail(detail, 8000)}`);
    feedback.push({ source: 'ci', text: clip(reports.join('\n\n'), 30_000) });
  }
  const requests = changeRequests.filter(({ id }) => !flow.answeredReviews.includes(id));
  if (requests.length > 0) counters.changeRequests += 1;
  for (const { id, text } of requests) {
    flow.answeredReviews.push(id);
    feedback.push({ source: 'reviewer', text: clip(text, 30_000) });
  }
  const conflicts = watch.conflictSince !== null && now >= watch.conflictSince + CONFLICT_SETTLE_MS;
  if (conflicts && settings.merge === 'auto' && flow.stage === 'merge' && isNew('conflict')) {
    counters.conflicts += 1;
    feedback.push({ source: 'conflict', text: 'The branch conflicts with its base.' });
  }
  if (feedback.length === 0) return false;

  flow.feedback.push(...feedback);
  const sources = [...new Set(feedback.map(({ source }) => source))].join(', ');
  if (counters.redCi >= MOST.redCi) quarantine(step, 'ci', 'CI failed twice');
  else if (counters.conflicts >= MOST.conflicts) quarantine(step, 'merge', 'it conflicted with its base three times');
  else if (counters.changeRequests >= MOST.changeRequests) quarantine(step, 'fix', 'reviewers keep asking for changes');
  else {
    if (flow.stage === 'merge') exit(step, 'fix', `Sent to fix by: ${sources}.`);
    advance(step);
  }
  return true;
}
