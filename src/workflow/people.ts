// Retry, cancel and approve, from the CLI or as comments.
import { SECOND } from '../protocol/duration.ts';
import { outcomeOf } from '../protocol/outcome.ts';
import { clip } from '../protocol/text.ts';
import type { EventOf, Step } from './events.ts';
import { Counters, Flow, hasOpenPull } from './flow.ts';
import { exit, park, removeOwnLabels, set, settle } from './moves.ts';
import { advance, proceed } from './stages.ts';

export function retry(step: Step, { guidance, fresh }: Pick<EventOf<'retry'>, 'guidance' | 'fresh'>): void {
  const { flow, facts } = step;
  if (!facts.open) return;
  // While an agent works there is nothing to retry, but the guidance reaches the next one.
  if (guidance) flow.guidance = clip(guidance, 8000);
  if (flow.state === 'dispatched') return;
  if (!flow.settled && flow.resumeAt === null && !guidance && !fresh) return;

  const wasDone = flow.state === 'done';
  if (wasDone && hasOpenPull(flow) && !guidance) return;
  removeOwnLabels(step);
  step.effects.push({ kind: 'tally', as: 'forgiven' });

  set(step, {
    settled: false,
    retried: true,
    counters: Counters.parse({}),
    tried: [],
    held: null,
  });
  if (fresh) flow.goal = null;
  if (flow.job === 'ending') flow.dropsGoal ||= fresh;
  if (!hasOpenPull(flow)) {
    if (fresh || flow.pull) startOver(flow);
    if (guidance) flow.opening = null;
    return proceed(step);
  }
  // CI and conflicts are read again, since a person may have mended them.
  if (!flow.goal) flow.feedback = flow.feedback.filter(({ source }) => source !== 'ci' && source !== 'conflict');
  if (guidance && flow.feedback.length === 0 && (wasDone || flow.stage === 'merge' || flow.stage === 'fix'))
    flow.feedback.push({ source: 'reviewer', text: 'A maintainer asked for another pass; follow their guidance.' });
  advance(step);
}

function startOver(flow: Flow): void {
  const { state, reason, job, totalUsd, approval, heard, retried, guidance, named, reservation, dropsGoal } = flow;
  const generation = flow.generation + (flow.head ? 1 : 0);
  const kept = {
    state,
    reason,
    job,
    totalUsd,
    approval,
    heard,
    retried,
    guidance,
    named,
    reservation,
    dropsGoal,
    generation,
  };
  Object.assign(flow, Flow.parse(kept));
}

export function cancel(step: Step): void {
  const { flow, facts } = step;
  // A finished issue's open pull request could still be sent to a fix.
  const atRest = flow.state === 'done' ? !hasOpenPull(flow) : flow.settled || flow.state === 'skipped';
  if (atRest) return;
  if (flow.reservation) return park(step, outcomeOf('blocked', 'Cancelled by a maintainer'));
  if (flow.job === 'running') exit(step, 'blocked', 'Cancelled by a maintainer.');
  settle(step, 'blocked', `Cancelled by a maintainer. Next: sluice retry ${facts.ref}`);
}

export function approve(step: Step, { comment }: EventOf<'approve'>): void {
  const { flow, facts, now } = step;
  if (flow.held && !flow.held.approved) {
    // A comment from before the change existed cannot have meant it.
    if (comment && comment.at + SECOND <= flow.held.at) return;
    flow.held.approved = true;
    flow.settled = false;
    return proceed(step);
  }
  // Dispatch weighs approving comments itself, against the text as it stood when they were made.
  if (comment || flow.settled || (!flow.needsApproval && flow.state !== 'queued')) return;
  set(step, { approval: { digest: facts.digest, at: now, proven: false }, needsApproval: false });
  if (flow.state === 'surfaced') proceed(step);
}
