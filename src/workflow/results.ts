// What a job's end means, whatever its stage.
import { DAY, HOUR, SECOND } from '../protocol/duration.ts';
import { outcomeOf } from '../protocol/outcome.ts';
import type { Answered, JobResult } from '../protocol/result.ts';
import { isGate, writesCode } from '../protocol/vocabulary.ts';
import { attemptFailed, reachedBound } from './attempts.ts';
import { changed } from './changes.ts';
import type { EventOf, Step } from './events.ts';
import { judged } from './gates.ts';
import { investigated } from './investigation.ts';
import { become, exit, park, queue, set, write } from './moves.ts';
import { release } from './reservations.ts';
import { moveHead } from './stages.ts';
import { timestamp } from './wording.ts';

const MOST_LOST = 5;
/** `drain` sits out this many failures of `setup` or git in a row. Those seldom mend themselves. */
const BRIEF_OUTAGES = 2;
/** About an hour and a half of a provider's. A paused harness is waited for however long it takes. */
const LONG_OUTAGES = 6;

export function finished(step: Step, { result, runner, usd, rationed }: EventOf<'finished'>): void {
  const { flow } = step;
  const { job } = flow;
  if (job === null) return;
  flow.job = null;
  flow.counters.usd += usd;
  flow.totalUsd += usd;
  if (result.change?.fate === 'pushed' && flow.branch) moveHead(step, result.change.head, 'sluice');
  if (job === 'ending') {
    // Whatever stopped the job has already decided what comes next.
    if (result.goal && !flow.dropsGoal) flow.goal = { ...result.goal, runner };
    return;
  }
  // An approved commit that could not be pushed has to be made, and approved, again.
  if (result.kind === 'unavailable' && result.cause === 'interrupted') flow.held = null;
  if (result.goal) flow.goal = { ...result.goal, runner: flow.goal?.runner ?? runner };
  else if (result.kind !== 'lost') flow.goal = null;

  const outOfRation = rationed && result.kind === 'answered' && (result.bound === 'money' || result.bound === 'tokens');
  const free = outOfRation || (result.kind === 'unavailable' && result.cause !== 'interrupted');
  if (free && job === 'running') flow.counters.jobs -= 1;
  if (!free && job === 'admitted') flow.counters.jobs += 1;
  if (!free) flow.counters.outages = 0;

  if (outOfRation) return waitForTomorrow(step);
  switch (result.kind) {
    case 'answered':
      return answered(step, result, runner, usd);
    case 'crashed':
      return attemptFailed(step, 'crashed', result.reason);
    case 'unavailable':
      return unavailable(step, result);
    case 'lost':
      return lost(step);
  }
}

function answered(step: Step, result: Answered, runner: string, usd: number): void {
  const { stage } = step.flow;
  if (result.bound) return reachedBound(step, result.bound, result);
  if (writesCode(stage)) return changed(step, result, runner);
  if (result.outcome && result.outcome.status !== 'done') return park(step, result.outcome);
  return isGate(stage) ? judged(step, stage, result, usd) : investigated(step, result);
}

function unavailable(step: Step, { cause, reason }: Extract<JobResult, { kind: 'unavailable' }>): void {
  const { flow, now } = step;
  exit(step, 'unavailable', reason);
  if (cause === 'interrupted') {
    release(step);
    return queue(step, `Queued again: ${reason}`);
  }
  const outages = ++flow.counters.outages;
  // The runner pauses its own harness, so the first time another runner may take the job at once.
  if (cause === 'harness' && outages === 1) return queue(step, `Queued again: ${reason}`);
  const resumeAt = now + Math.min(5 * SECOND * 4 ** (outages - 1), HOUR);
  if (outages > LONG_OUTAGES) release(step);
  become(step, 'waiting', `Outage (${cause}), which costs no attempt; next try at ${timestamp(resumeAt)}. ${reason}`);
  set(step, {
    resumeAt,
    patient: cause === 'harness' || outages <= (cause === 'provider' ? LONG_OUTAGES : BRIEF_OUTAGES),
  });
}

function waitForTomorrow(step: Step): void {
  exit(step, 'unavailable', "The day's budget ran out.");
  release(step);
  become(step, 'waiting', "Outage (budget): the day's budget ran out while it worked. It goes on after 00:00 UTC.");
  step.flow.resumeAt = (Math.floor(step.now / DAY) + 1) * DAY;
  write(step, { kind: 'notify', event: 'budget', text: "was stopped by the day's budget." });
}

function lost(step: Step): void {
  const times = ++step.flow.counters.lost;
  exit(step, 'lost', 'Its runner vanished.');
  if (times >= MOST_LOST) park(step, outcomeOf('failed', `Its runner vanished ${times} times`));
  else queue(step, 'Queued again: its runner vanished.');
}
