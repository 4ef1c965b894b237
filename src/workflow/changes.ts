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

const UNPUBLISHABLE = 'The agent said done, but its work cannot be published as it is';

export function changed(transition: Transition, task: AgentTask, reported: Answered, runner: string): Phase {
  const { state, issue, settings, now } = transition;
  const toPublish = task.kept?.approved ? task.kept.result : null;
  // A `publish` job runs no agent, and has an outcome only if it failed. The commit stays kept for a retry.
  if (toPublish && reported.outcome && reported.outcome.status !== 'done') {
    const { status, summary } = reported.outcome;
    return park(transition, task, status, { code: 'agent-stopped', summary, detail: reported.detail });
  }
  const result = toPublish ? { ...toPublish, change: reported.change } : reported;
  const { outcome, change: commits, detail, problem } = result;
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
  if (problem && !task.mending) return sendBack(transition, task, problem);
  if (problem) return stop('failed', { code: 'agent-stopped', summary: UNPUBLISHABLE, detail });
  if (!commits) return stop('blocked', { code: 'no-change', summary });
  if (result.verify === 'failed') return stop('failed', { code: 'verify-failed', detail });
  if (commits.fate === 'kept') {
    const onlyPushFailed = commits.protectedPaths.length === 0;
    task.kept = { result: { ...result, record: null }, runner, at: now, approved: onlyPushFailed };
    if (onlyPushFailed) return resume(transition, task, { code: 'requeued', why: 'its commit is still to be pushed.' });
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

/** The next job resumes the same workspace, where the agent can still reach what it left out. */
function sendBack(transition: Transition, task: AgentTask, problem: string): Phase {
  exitStage(transition, 'sent-back', `${UNPUBLISHABLE}.`);
  task.mending = true;
  task.tried.push(problem);
  return resume(transition, task, { code: 'requeued', why: 'its agent is to mend what cannot be published.' });
}
