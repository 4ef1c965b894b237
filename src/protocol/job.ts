// What the Worker tells a runner about a job.
import * as z from 'zod';
import { SECOND } from './duration.ts';
import { AgentStage, DirectorMode, ForgeKind, HarnessName, Sha } from './vocabulary.ts';

/** Runner and Worker refuse each other unless this matches. */
export const PROTOCOL_VERSION = 1;
export const PROTOCOL_HEADER = 'sluice-protocol';

/** Twelve heartbeats fit in a lease, so a runner loses one only after a real outage. */
export const LEASE_MS = 120 * SECOND;
export const HEARTBEAT_MS = 10 * SECOND;

/** Where a native goal lives on the runner that began it. */
export const GoalHandle = z.object({
  harness: HarnessName,
  /** The harness's thread or conversation id. */
  session: z.string().max(200),
  workspace: z.string().regex(/^[\w-]{1,100}$/),
});
export type GoalHandle = z.infer<typeof GoalHandle>;

/** Enough to prepare a workspace. It holds no text from the issue. */
export const JobSpec = z.object({
  scope: z.string(),
  repo: z.object({
    origin: z.url(),
    forge: ForgeKind,
    forgeId: z.int(),
    /** `owner/name` */
    name: z.string(),
    cloneUrl: z.url({ protocol: /^https?$/ }),
    /** The variable in which the runner's machine may have its own token for this host. */
    tokenVariable: z.string(),
  }),
  /** Null for triage. */
  issue: z.int().nullable(),
  stage: AgentStage,
  attempt: z.int(),
  base: z.string(),
  /** The issue's branch. The job starts from its tip if the forge has it, else from the base. */
  branch: z.string().nullable(),
  /** A pull request is open on the branch, so unfinished commits must not be pushed to it. */
  hasPull: z.boolean(),
  /** The branch conflicts with the base, which the job must merge in. */
  conflicted: z.boolean(),
  harness: HarnessName,
  model: z.string().nullable(),
  effort: z.string().nullable(),
  directorMode: DirectorMode,
  timeoutMs: z.int(),
  silenceMs: z.int(),
  maxTurns: z.int(),
  setup: z.string().nullable(),
  verify: z.string().nullable(),
  resume: GoalHandle.nullable(),
  /** A kept commit whose protected paths a person approved. The job pushes it and runs no agent. */
  approvedHead: Sha.nullable(),
});
export type JobSpec = z.infer<typeof JobSpec>;

export const Feedback = z.object({
  source: z.enum(['review', 'security-review', 'qa', 'ci', 'reviewer', 'conflict']),
  text: z.string(),
});
export type Feedback = z.infer<typeof Feedback>;

const IssueText = z.object({ number: z.int(), title: z.string(), body: z.string() });

/** What the agent is told. It is handed over at the start, so a prepared job never holds stale text. */
export const Brief = z.object({
  issue: IssueText.extend({
    url: z.string(),
    author: z.string(),
    comments: z.array(z.object({ author: z.string(), body: z.string() })),
  }).nullable(),
  /** From the person who asked for a retry. */
  guidance: z.string().nullable(),
  /** What a fix must answer. */
  feedback: z.array(Feedback),
  /** The investigation's finding, for the stages after it. */
  plan: z.object({ reason: z.string(), scopeFiles: z.array(z.string()) }).nullable(),
  /** How earlier attempts at this stage ended. With two, the if-stuck prompt applies. */
  tried: z.array(z.string()),
  untriaged: z.array(IssueText.extend({ labels: z.array(z.string()) })),
});
export type Brief = z.infer<typeof Brief>;

export const Lease = z.object({
  job: z.int(),
  token: z.string(),
  /** Lower starts first; then the lower job id. */
  urgency: z.int(),
  spec: JobSpec,
});
export type Lease = z.infer<typeof Lease>;

export const Grant = z.object({ brief: Brief, budgetUsd: z.number(), tokenBudget: z.int() });
export type Grant = z.infer<typeof Grant>;

const ShortText = z.string().max(200);

/** How a runner describes itself on every claim and heartbeat. */
export const Advert = z.object({
  /** Made once and kept in the runner's state folder. */
  id: z.uuid(),
  slots: z.int().positive(),
  tags: z.array(ShortText).max(100),
  /** Harnesses that it can run now. */
  harnesses: z.array(HarnessName),
  /** It has a `--triage-command`, so it takes triage whatever the harness. */
  triages: z.boolean(),
  /** Owners that it will work for; empty for any that the Worker trusts. */
  owners: z.array(ShortText).max(1000),
  sandbox: ShortText,
  /** Why it takes less than it could: a paused harness, a full disk. */
  notices: z.array(z.string().max(1000)).max(20),
});
export type Advert = z.infer<typeof Advert>;
