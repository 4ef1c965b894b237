import { millis, MINUTE } from './duration.ts';
import type { Settings } from './settings.ts';
import type { AgentStage, HarnessName, Stage } from './vocabulary.ts';

const MINUTES: Record<Stage, number> = {
  work: 60,
  investigate: 10,
  implement: 30,
  review: 10,
  'security-review': 10,
  qa: 45,
  fix: 30,
  merge: 30,
  triage: 10,
};

export const maxParallel = (scope: Settings): number => scope.max_parallel ?? (scope.workflow === 'gated' ? 10 : 2);

export interface StagePlan {
  harness: HarnessName;
  model: string | null;
  effort: string | null;
  timeoutMs: number;
  maxParallel: number;
}

export function stagePlan(scope: Settings, stage: Stage): StagePlan {
  const own = scope.stages[stage] ?? {};
  const harness = own.harness ?? scope.harness;
  // One vendor's model name means nothing to another's harness.
  const inherited = harness === scope.harness ? scope : null;
  return {
    harness,
    model: own.model ?? inherited?.model ?? null,
    effort: own.effort ?? inherited?.effort ?? null,
    timeoutMs: own.timeout ? millis(own.timeout) : MINUTES[stage] * MINUTE,
    maxParallel: Math.min(own.max_parallel ?? (stage === 'qa' ? 2 : Infinity), maxParallel(scope)),
  };
}

/** Every agent stage that the scope's issues can reach. */
function stagesOf(scope: Settings): AgentStage[] {
  const stages: AgentStage[] =
    scope.workflow === 'single' ? ['work'] : ['investigate', 'implement', 'review', 'security-review', 'qa'];
  return [...stages, 'fix', ...(scope.triage ? (['triage'] as const) : [])];
}

export const harnessesOf = (scope: Settings): HarnessName[] => [
  ...new Set(stagesOf(scope).map((stage) => stagePlan(scope, stage).harness)),
];
