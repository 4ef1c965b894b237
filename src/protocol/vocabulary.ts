import * as z from 'zod';

export const Lane = z.enum(['headless', 'interactive', 'consult', 'untriaged']);
export type Lane = z.infer<typeof Lane>;

export const Tier = z.enum(['P0', 'P1', 'P2', 'P3', 'P4']);
export type Tier = z.infer<typeof Tier>;

export const IssueState = z.enum([
  'queued',
  'dispatched',
  'waiting',
  'done',
  'blocked',
  'failed',
  'quarantined',
  'surfaced',
  'skipped',
]);
export type IssueState = z.infer<typeof IssueState>;

export const PARKED: readonly IssueState[] = ['blocked', 'failed', 'quarantined'];

/** Stages whose verdicts a merge needs, in order. */
export const Gate = z.enum(['review', 'security-review', 'qa']);
export type Gate = z.infer<typeof Gate>;

/** Stages that run an agent. `triage` belongs to a repository, the others to an issue. */
export const AgentStage = z.enum(['work', 'investigate', 'implement', ...Gate.options, 'fix', 'triage']);
export type AgentStage = z.infer<typeof AgentStage>;

export const Stage = z.enum([...AgentStage.options, 'merge']);
export type Stage = z.infer<typeof Stage>;

export const isGate = (stage: Stage | null): stage is Gate => Gate.options.some((gate) => gate === stage);

/** Only these stages' commits leave the workspace. The others answer in JSON. */
export const writesCode = (stage: Stage | null): boolean =>
  stage === 'work' || stage === 'implement' || stage === 'fix';

export const HarnessName = z.enum(['claude', 'codex', 'goose', 'opencode', 'gemini', 'acp', 'command']);
export type HarnessName = z.infer<typeof HarnessName>;

export const DirectorMode = z.enum(['auto', 'native', 'managed']);
export type DirectorMode = z.infer<typeof DirectorMode>;

export const ForgeKind = z.enum(['github', 'forgejo']);
export type ForgeKind = z.infer<typeof ForgeKind>;

export const Sha = z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/);
