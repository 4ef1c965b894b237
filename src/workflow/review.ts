// Brings a flow in line with the facts and the clock.
import { sameName } from '../protocol/text.ts';
import type { Step } from './events.ts';
import { exit, hold, standingOf } from './moves.ts';
import { retry } from './people.ts';
import { renewalAt, reserve } from './reservations.ts';
import { proceed } from './stages.ts';

export function reviewed(step: Step): void {
  const { flow, facts, now } = step;
  if (flow.settled) {
    const { parkedBy } = flow;
    const lifted = parkedBy?.written && !facts.labels.some((label) => sameName(label, parkedBy.label));
    if (lifted) retry(step, { guidance: null, fresh: false });
    return;
  }

  const { state, reason } = standingOf(step);
  if (state !== 'queued') {
    // A new blocker does not undo work that is under way.
    if (state === 'waiting' && flow.state === 'dispatched') return renew(step);
    if (flow.job === 'running') exit(step, 'stopped', reason);
    if (flow.watch) flow.watch.merging = false;
    flow.needsApproval = false;
    return hold(step, state, reason);
  }
  if (flow.state === 'dispatched' || flow.job === 'admitted') return renew(step);
  const backingOff = flow.counters.outages > 0 && flow.resumeAt !== null && now < flow.resumeAt;
  const atMergeGate = flow.stage === 'merge' && flow.pollAt !== null;
  // Any other hold is lifted on trial: dispatch puts it back if its cause remains.
  if (flow.state !== 'queued' && !backingOff && !atMergeGate) proceed(step);
}

function renew(step: Step): void {
  const { flow, now } = step;
  if (flow.reservation && now >= (renewalAt(flow) ?? Infinity)) reserve(step, flow.reservation.runner);
}
