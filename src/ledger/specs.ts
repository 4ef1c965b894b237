import { millis } from '../protocol/duration.ts';
import type { JobSpec } from '../protocol/job.ts';
import { stagePlan } from '../protocol/stages.ts';
import type { AgentStage } from '../protocol/vocabulary.ts';
import { type Flow, hasOpenPull } from '../workflow/flow.ts';
import { fullName, type Site } from './cases.ts';

export const baseOf = ({ scope, repo }: Site): string => scope.settings.base_branch ?? repo.defaultBranch;

/** `issue` is null for triage. */
export function specOf(site: Site, stage: AgentStage, issue: { number: number; flow: Flow } | null): JobSpec {
  const { host, scope, repo } = site;
  const { settings } = scope;
  const { harness, model, effort, timeoutMs } = stagePlan(settings, stage);
  const flow = issue?.flow;
  const goal = flow?.goal ?? null;
  // A goal is resumed on the harness that began it, even if the config has moved on.
  const switched = goal !== null && goal.harness !== harness;
  return {
    scope: scope.name,
    repo: {
      origin: host.origin,
      forge: host.forge,
      forgeId: repo.forgeId,
      name: fullName(repo),
      cloneUrl: repo.cloneUrl,
      tokenVariable: host.tokenVariable,
    },
    issue: issue?.number ?? null,
    stage,
    attempt: (flow?.tried.length ?? 0) + 1,
    base: baseOf(site),
    branch: flow?.branch ?? null,
    hasPull: flow !== undefined && hasOpenPull(flow),
    conflicted: flow?.feedback.some(({ source }) => source === 'conflict') ?? false,
    harness: goal?.harness ?? harness,
    model: switched ? null : model,
    effort: switched ? null : effort,
    directorMode: settings.director_mode,
    timeoutMs,
    silenceMs: millis(settings.max_silence),
    maxTurns: settings.max_turns,
    setup: settings.setup ?? null,
    verify: settings.verify ?? null,
    resume: goal && { harness: goal.harness, session: goal.session, workspace: goal.workspace },
    approvedHead: (flow?.held?.approved && flow.held.result.change?.head) || null,
  };
}
