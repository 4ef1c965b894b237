// What a runner is told about a job before it starts.
import { authorOf } from '../protocol/commits.ts';
import { millis } from '../protocol/duration.ts';
import type { JobKind, JobSpec } from '../protocol/job.ts';
import { stagePlan } from '../protocol/stages.ts';
import { jobLimits } from '../workflow/allowance.ts';
import { answers } from '../workflow/feedback.ts';
import { openPullOf } from '../workflow/selectors.ts';
import type { AgentTask, WorkflowState } from '../workflow/state.ts';
import { baseOf, fullName, type Issue, type RepoContext } from './context.ts';

export const jobKindOf = ({ kept }: AgentTask): JobKind => (kept?.approved ? 'publish' : 'stage');

/** `work` is null for triage. */
export function specOf(
  context: RepoContext,
  work: { issue: Issue; task: AgentTask; state: WorkflowState } | null,
): JobSpec {
  const { host, scope, repo } = context;
  const { settings } = scope;
  const { issue, task, state } = work ?? {};
  const change = state?.change;
  const stage = task?.stage ?? 'triage';
  const { harness, model, effort, timeoutMs } = stagePlan(settings, stage);
  const goal = task?.goal ?? null;
  const toPublish = (task?.kept?.approved && task.kept.result.change) || null;
  // A goal is resumed on the harness that began it, even if the config has moved on.
  const switched = goal !== null && goal.harness !== harness;
  return {
    kind: task ? jobKindOf(task) : 'triage',
    scope: scope.name,
    repo: {
      origin: host.origin,
      forge: host.forge,
      forgeId: repo.forgeId,
      name: fullName(repo),
      cloneUrl: repo.cloneUrl,
      tokenVariable: host.tokenVariable,
    },
    key: issue?.key ?? null,
    issue: issue?.number ?? null,
    stage,
    attempt: (task?.tried.length ?? 0) + 1,
    base: baseOf(context),
    branch: change?.branch ?? null,
    pushed: Boolean(change?.head),
    builtOn: change?.builtOn ?? null,
    author: authorOf(settings.commit_author, host),
    trailer: settings.commit_trailer,
    hasPull: change !== undefined && openPullOf(change) !== null,
    conflicted: task !== undefined && answers(task, 'conflict'),
    harness: goal?.harness ?? harness,
    model: switched ? null : model,
    effort: switched ? null : effort,
    directorMode: settings.director_mode,
    timeoutMs,
    silenceMs: millis(settings.max_silence),
    maxTurns: jobLimits(settings, state?.counters).turns,
    setup: settings.setup ?? null,
    verify: settings.verify ?? null,
    resume: goal && { harness: goal.harness, session: goal.session, workspace: goal.workspace },
    kept: toPublish ?? task?.unpushed ?? null,
    approvedHead: toPublish?.head ?? null,
  };
}
