// The end of a stage that writes code: work, implement or fix.
import { type Outcome, outcomeOf } from '../protocol/outcome.ts';
import type { Answered } from '../protocol/result.ts';
import { attemptFailed } from './attempts.ts';
import type { Step } from './events.ts';
import { hasOpenPull } from './flow.ts';
import { exit, park, set } from './moves.ts';
import { advance, proceed, showGates } from './stages.ts';
import { pullBody, short } from './wording.ts';

export function changed(step: Step, reported: Answered, runner: string): void {
  const { flow, settings, now } = step;
  // A job that only published an approved change stands in for the one that made it.
  const published = flow.held?.approved && reported.change?.fate === 'pushed' ? flow.held.result : null;
  const result = published ? { ...published, change: reported.change } : reported;
  const { outcome, change } = result;
  const detail = result.detail ?? undefined;
  flow.held = null;
  flow.forkedFrom ??= result.checkedOut;

  if (!outcome) {
    const summary = 'The agent ended without an outcome line';
    const how = result.record?.terminalReason;
    if (settings.workflow === 'gated') return attemptFailed(step, 'malformed', `${summary}. ${how ?? ''}`);
    return park(step, outcomeOf('failed', summary), { detail: how });
  }
  if (outcome.status !== 'done') return park(step, outcome, { detail });

  const instead = (status: Outcome['status'], summary: string): Outcome =>
    outcomeOf(status, summary, outcome.retrospective);
  if (!change) return park(step, instead('blocked', `The agent said done, but changed nothing: ${outcome.summary}`));
  if (result.verify === 'failed')
    return park(step, instead('failed', 'The agent said done, but verify fails'), { detail });
  if (change.fate === 'kept') {
    flow.held = { result: { ...result, record: null }, runner, at: now, approved: false };
    const summary = `needs-approval: commit ${short(change.head)} changes protected paths, so it is not pushed (${change.protectedPaths.join(', ')})`;
    return park(step, instead('blocked', summary), { verb: 'approve', detail });
  }

  exit(step, 'done', outcome.summary);
  set(step, { lastWord: outcome, feedback: [], goal: null, guidance: null });
  if (result.verify === 'passed') flow.verifiedHead = change.head;
  if (hasOpenPull(flow)) {
    showGates(step);
    return advance(step);
  }
  flow.opening = pullBody(step.facts.number, result);
  proceed(step);
}
