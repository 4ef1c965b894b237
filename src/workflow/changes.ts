// The end of a stage that writes code: work, implement or fix.
import { type Outcome, outcomeOf } from '../protocol/outcome.ts';
import type { Answered, Bound } from '../protocol/result.ts';
import { attemptFailed } from './attempts.ts';
import type { Step } from './events.ts';
import { hasOpenPull } from './flow.ts';
import { exit, park } from './moves.ts';
import { advance, moveHead, proceed, showGates } from './stages.ts';
import { pullBody, short } from './wording.ts';

const BOUNDS: Record<Bound, string> = {
  time: 'It reached its time limit',
  silence: 'The agent stayed silent past max_silence',
  turns: 'It used all its turns (max_turns)',
  tokens: 'It used all its tokens (token_budget)',
  money: 'It used all its money (max_budget_usd or issue_budget_usd)',
  progress: 'The agent stopped making progress',
};

export function changed(step: Step, reported: Answered, runner: string): void {
  const { flow, settings, now } = step;
  // A job that only published an approved change stands in for the one that made it.
  const published = flow.held?.approved && reported.change?.fate === 'pushed' ? flow.held.result : null;
  const result = published ? { ...published, change: reported.change } : reported;
  const { outcome, change, bound } = result;
  const detail = result.detail ?? undefined;
  flow.held = null;
  if (change?.fate === 'pushed') moveHead(step, change.head, 'sluice');

  const onLadder = settings.workflow === 'gated';
  if (bound) {
    if (onLadder && (bound === 'time' || bound === 'silence')) return attemptFailed(step, 'timed-out', BOUNDS[bound]);
    return park(step, outcomeOf('failed', BOUNDS[bound], outcome?.retrospective), { detail });
  }
  if (!outcome) {
    const summary = 'The agent ended without an outcome line';
    const how = result.record?.terminalReason;
    if (onLadder) return attemptFailed(step, 'malformed', `${summary}. ${how ?? ''}`);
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
  Object.assign(flow, { lastWord: outcome, feedback: [], goal: null, guidance: null });
  if (result.verify === 'passed') flow.verifiedHead = change.head;
  if (hasOpenPull(flow)) {
    showGates(step);
    return advance(step);
  }
  flow.opening = pullBody(step.facts.number, result);
  proceed(step);
}
