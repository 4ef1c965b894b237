// From the queue to a running agent.
import { DAY, HOUR, MINUTE } from '../protocol/duration.ts';
import { QUARANTINE_LABEL } from '../protocol/labels.ts';
import { sameName } from '../protocol/text.ts';
import type { AgentStage } from '../protocol/vocabulary.ts';
import type { EventOf, Inspection, PullState, Step } from './events.ts';
import { hasBegun } from './flow.ts';
import { become, block, hold, queue, set, settle } from './moves.ts';
import { reserve } from './reservations.ts';
import { advance, firstStage, moveHead, showGates } from './stages.ts';
import { blockedBy } from './standing.ts';
import { dollars } from '../protocol/display.ts';
import { branchName, timestamp } from './wording.ts';

export const MOST_JOBS = 30;
/** A reservation is withdrawn by an edit, which a forge does not always count as a change to the issue. */
const RECHECK_MS = 15 * MINUTE;

export function admitted(step: Step): void {
  const { flow, settings, now } = step;
  if (flow.state !== 'queued' || flow.job !== null || flow.stage === 'merge') return;
  if (flow.counters.jobs >= MOST_JOBS) return block(step, `It has used its ${MOST_JOBS} jobs`);
  if (flow.counters.usd >= settings.issue_budget_usd)
    return block(step, `It has used its budget of ${dollars(settings.issue_budget_usd)} (issue_budget_usd)`);

  // Until something is pushed, a change of workflow takes effect.
  const fresh = flow.stage === 'work' || flow.stage === 'investigate';
  const stage =
    flow.stage === null || (fresh && !flow.head && !flow.goal && !flow.held) ? firstStage(settings) : flow.stage;
  if (!hasBegun(flow)) flow.admittedAt = now;
  set(step, { stage, job: 'admitted' });
  step.effects.push({ kind: 'admit', stage });
}

export function recalled(step: Step): void {
  if (step.flow.job === 'admitted') queue(step);
}

export function inspected(step: Step, { inspection }: EventOf<'inspected'>): void {
  const { flow, facts, now } = step;
  if (flow.job !== 'admitted' || flow.stage === null || flow.stage === 'merge') return;
  flow.needsApproval = inspection.kind === 'unapproved';

  if (!flow.retried && facts.labels.some((label) => sameName(label, QUARANTINE_LABEL))) {
    flow.parkedBy = { label: QUARANTINE_LABEL, written: true };
    if (inspection.kind === 'answered') flow.heard = inspection.comment;
    return settle(step, 'quarantined', `It has the ${QUARANTINE_LABEL} label. Remove that to retry.`);
  }
  switch (inspection.kind) {
    case 'unapproved':
      return hold(step, 'surfaced', `needs-approval: ${inspection.why}. Read it, then: sluice approve ${facts.ref}`);
    case 'reserved':
      return yieldTo(step, inspection);
    case 'rival-pull':
      return hold(step, 'skipped', `Pull request #${inspection.number} by ${inspection.author} already closes it.`);
    case 'blocked':
      return hold(step, 'waiting', blockedBy(inspection.by), now + (inspection.unwatched ? HOUR : DAY));
    case 'answered': {
      const { status, summary } = inspection.outcome;
      flow.heard = inspection.comment;
      return settle(step, status, `An earlier outcome stands: ${summary} (to run again: sluice retry ${facts.ref})`);
    }
    case 'clear':
      return clear(step, flow.stage, inspection);
  }
}

function clear(
  step: Step,
  stage: AgentStage,
  { issue, approval, ownPull }: Extract<Inspection, { kind: 'clear' }>,
): void {
  const { flow, facts } = step;
  set(step, { title: issue.title, approval, named: flow.named || facts.named });
  if (ownPull) return adopt(step, ownPull);
  flow.branch ??= branchName(facts.number, issue.title, flow.generation);
  const { guidance, feedback, plan, tried } = flow;
  step.effects.push({ kind: 'ready', stage, brief: { issue, guidance, feedback, plan, tried, untriaged: [] } });
}

export function adopt(step: Step, { branch, head, ...pull }: PullState): void {
  set(step, { pull, branch, opening: null });
  if (step.flow.head === null) moveHead(step, head, 'person');
  if (step.flow.settled) return;
  showGates(step);
  advance(step);
}

export function started(step: Step, { runner }: EventOf<'started'>): void {
  const { flow } = step;
  if (flow.job !== 'admitted') return;
  set(step, { job: 'running', dropsGoal: false });
  flow.counters.jobs += 1;
  become(step, 'dispatched', `Running ${flow.stage} on ${runner}.`);
  // An investigation may end by only proposing to close, which leaves no trace on the forge.
  if (flow.stage !== 'investigate') reserve(step, runner);
}

export function outreserved(step: Step, event: EventOf<'outreserved'>): void {
  if (step.flow.job === 'running') yieldTo(step, event);
}

function yieldTo(step: Step, { by, until }: { by: string; until: number }): void {
  const reason = `Reserved by ${by} until ${timestamp(until)} at the latest. --force ignores that.`;
  hold(step, 'waiting', reason, Math.min(until, step.now + RECHECK_MS));
}
