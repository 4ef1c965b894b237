// The end of a stage that writes code: work, implement or fix.
import type { Reason } from '../protocol/reasons.ts';
import type { Answered } from '../protocol/result.ts';
import { attemptFailed } from './attempts.ts';
import type { Transition } from './events.ts';
import { markAnswered } from './feedback.ts';
import { exitStage, park } from './phases.ts';
import { openPullOf } from './selectors.ts';
import { moveHead, resume, showGates } from './stages.ts';
import type { AgentTask, Phase } from './state.ts';
import { pullBody } from './wording.ts';

export function changed(transition: Transition, task: AgentTask, reported: Answered, runner: string): Phase {
  const { state, issue, settings, now } = transition;
  // A `publish` job ran no agent, so the outcome is that of the job that made the commit.
  const published = task.kept?.approved && reported.change?.fate === 'pushed' ? task.kept.result : null;
  const result = published ? { ...published, change: reported.change } : reported;
  const { outcome, change: commits, detail } = result;
  task.kept = null;
  state.change.forkedFrom ??= result.checkedOut;

  if (!outcome) {
    const how = result.record?.terminalReason ?? '';
    if (settings.workflow === 'single') return park(transition, task, 'failed', { code: 'no-outcome', detail: how });
    return attemptFailed(transition, task, 'malformed', `The agent ended without an outcome line. ${how}`);
  }
  const { status, summary, retrospective } = outcome;
  const stop = (as: 'blocked' | 'failed', reason: Reason): Phase => park(transition, task, as, reason, retrospective);
  if (status !== 'done') return stop(status, { code: 'agent-stopped', summary, detail });
  if (!commits) return stop('blocked', { code: 'no-change', summary });
  if (result.verify === 'failed') return stop('failed', { code: 'verify-failed', detail });
  if (commits.fate === 'kept') {
    task.kept = { result: { ...result, record: null }, runner, at: now, approved: false };
    return stop('blocked', { code: 'protected-paths', head: commits.head, paths: commits.protectedPaths, detail });
  }

  exitStage(transition, 'done', summary);
  state.change.outcome = outcome;
  markAnswered(transition, task);
  moveHead(transition, commits.head, 'sluice').verified ||= result.verify === 'passed';
  if (!openPullOf(state.change))
    return resume(transition, { kind: 'open-pull', stage: task.stage, description: pullBody(issue.key, result) });
  showGates(transition);
  return resume(transition, null);
}
