// What people and their tools read. Times are milliseconds since the epoch.
import * as z from 'zod';
import { Cost } from './cost.ts';
import { JobKind, RunnerInfo } from './job.ts';
import type { ReasonCode } from './reasons.ts';
import { HarnessRecord } from './result.ts';
import { Gate, HarnessName, IssueState, Lane, Stage, Tier } from './vocabulary.ts';

export const IssueView = z.object({
  id: z.int(),
  scope: z.string(),
  /** How people write it, such as `acme/api#12`. */
  key: z.string(),
  /** Where its code is, as `owner/name`. */
  repo: z.string(),
  /** Within its tracker's project. */
  number: z.int(),
  title: z.string(),
  /** The title as it last passed the trust gate. Null if it has not been through, so it may be a stranger's. */
  clearedTitle: z.string().nullable(),
  url: z.string(),
  open: z.boolean(),
  lane: Lane,
  tier: Tier.nullable(),
  state: IssueState,
  stage: Stage.nullable(),
  /** Why it is in this state, and what to do next. */
  reason: z.string(),
  /** `reason` without the command that it may end with. */
  plainReason: z.string(),
  /** `reason` for a program. A later release may add codes. */
  reasonCode: z.string() as z.ZodType<ReasonCode>,
  /** Why it has its place in the order. */
  rank: z.string(),
  needsApproval: z.boolean(),
  /** Names what an approval would cover now: the issue's text, or a kept commit. */
  revision: z.string(),
  pr: z.int().nullable(),
  prUrl: z.string().nullable(),
  merged: z.boolean(),
  ...Cost.shape,
  changedAt: z.int(),
});
export type IssueView = z.infer<typeof IssueView>;

export const JobState = z.enum(['admitted', 'ready', 'leased', 'running', 'finishing', 'ended']);
export type JobState = z.infer<typeof JobState>;

export const JobView = z.object({
  id: z.int(),
  repo: z.string(),
  kind: JobKind,
  /** These three are null for triage. */
  issueId: z.int().nullable(),
  key: z.string().nullable(),
  number: z.int().nullable(),
  title: z.string(),
  stage: Stage,
  harness: HarnessName,
  state: JobState,
  runner: z.string().nullable(),
  startedAt: z.int().nullable(),
  endedAt: z.int().nullable(),
  result: z.enum(['answered', 'crashed', 'unavailable', 'cancelled', 'lost', 'withdrawn']).nullable(),
  costUsd: z.number(),
  tokens: z.int(),
  record: HarnessRecord.nullable(),
});
export type JobView = z.infer<typeof JobView>;

/** One row of the audit log. Those with a `decision` are stage exits. */
export const EventView = z.object({
  id: z.int(),
  at: z.int(),
  runId: z.string().nullable(),
  issueId: z.int(),
  key: z.string(),
  repo: z.string(),
  number: z.int(),
  title: z.string(),
  url: z.string(),
  kind: z.string(),
  /** The issue's state after the event. */
  state: IssueState,
  stage: Stage.nullable(),
  decision: z.string().nullable(),
  reason: z.string(),
  plainReason: z.string(),
  harness: HarnessName.nullable(),
  model: z.string().nullable(),
  pr: z.int().nullable(),
  prUrl: z.string().nullable(),
  ci: z.string().nullable(),
  durationMs: z.int().nullable(),
});
export type EventView = z.infer<typeof EventView>;

export const GateView = z.object({
  gate: Gate,
  sha: z.string(),
  verdict: z.enum(['approve', 'reject']),
  note: z.string(),
  ...Cost.shape,
});
export type GateView = z.infer<typeof GateView>;

export const IssueHistory = z.object({
  issue: IssueView,
  branch: z.string().nullable(),
  head: z.string().nullable(),
  /** From `retry`. The issue's next agent is given it. */
  guidance: z.string().nullable(),
  gates: z.array(GateView),
  jobs: z.array(JobView),
  events: z.array(EventView),
});
export type IssueHistory = z.infer<typeof IssueHistory>;

export const Problem = z.object({
  /**
   * `setup` needs a person: a bad token, an unknown repository. `outage` is retried. `paused` needs `sluice resume`.
   * `issue` holds up one issue, or triage, and nothing else.
   */
  kind: z.enum(['setup', 'outage', 'paused', 'issue']),
  message: z.string(),
});
export type Problem = z.infer<typeof Problem>;

export const ScopeView = z.object({
  name: z.string(),
  repos: z.int(),
  run: z.object({ id: z.string(), startedAt: z.int(), completedAt: z.int().nullable() }),
  stopped: z.boolean(),
  /** Refreshes begun since the config was applied. */
  cycles: z.int(),
  /** A refresh has repositories left to read. */
  syncing: z.boolean(),
  /** Something will still happen without a person: a job, a write, a check that is running. */
  busy: z.boolean(),
  /** Why queued issues do not start: a limit, a budget, no able runner. */
  held: z.array(z.object({ by: z.enum(['limit', 'open-prs', 'budget', 'outage', 'runner']), message: z.string() })),
  problems: z.array(Problem),
  /** Open issues by state. Closed ones that Sluice finished count as done. */
  states: z.record(IssueState, z.int()),
  lanes: z.record(Lane, z.int()),
  maxParallel: z.int(),
  /** Jobs that are running or finishing. */
  running: z.array(JobView),
  /** What its jobs that ended in this UTC day have spent, and the budgets that it draws on. */
  today: Cost.omit({ costUsd: true }).extend({
    usd: z.number(),
    tokens: z.int(),
    budgetUsd: z.number(),
    tokenBudget: z.int(),
    /** What all scopes have spent of the shared budget. Null where this one has its own. */
    sharedUsd: z.number().nullable().default(null),
    sharedTokens: z.int().nullable().default(null),
  }),
});
export type ScopeView = z.infer<typeof ScopeView>;

export const RunnerView = RunnerInfo.extend({ name: z.string(), seenAt: z.int(), online: z.boolean(), jobs: z.int() });
export type RunnerView = z.infer<typeof RunnerView>;

export const TokenView = z.object({ name: z.string(), createdAt: z.int() });

export const RepoCheck = z.object({
  login: z.string(),
  /** The credential is a GitHub App, which lends runners their git tokens. */
  isApp: z.boolean(),
  cloneUrl: z.string(),
  archived: z.boolean(),
  lacks: z.array(z.string()),
  base: z.string(),
  /** What a merge into `base` needs, as far as the forge tells. Null if there is no such branch. */
  branch: z.object({ checks: z.array(z.string()), approvals: z.int(), signedCommits: z.boolean() }).nullable(),
  /** The checks on the head of `base`. Null if they cannot be read. */
  checks: z.array(z.string()).nullable(),
});
export type RepoCheck = z.infer<typeof RepoCheck>;

/** One scope's UTC day. `backlog` is the headless issues not yet finished at its last refresh. */
export const DayView = Cost.omit({ costUsd: true }).extend({
  scope: z.string(),
  day: z.string(),
  usd: z.number(),
  tokens: z.int(),
  done: z.int(),
  backlog: z.int(),
});
export type DayView = z.infer<typeof DayView>;
