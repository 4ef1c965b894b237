// What the Worker tells a runner about a job.
import * as z from 'zod';
import { Author, Commits, SLUICE_AUTHOR } from './commits.ts';
import { SECOND } from './duration.ts';
import { Prices } from './prices.ts';
import { AgentStage, DirectorMode, ForgeKind, HarnessName, Sha } from './vocabulary.ts';

/** A Worker refuses a caller with a newer version, or with one older than the last change that was not an addition. */
export const PROTOCOL_VERSION = 2;
export const OLDEST_PROTOCOL_VERSION = 1;
export const PROTOCOL_HEADER = 'sluice-protocol';

/** Twelve heartbeats fit in a lease, so a runner loses one only after a real outage. */
export const LEASE_MS = 120 * SECOND;
export const HEARTBEAT_MS = 10 * SECOND;

/** Where a native goal lives on the runner that began it, or the workspace in which a `command` is to mend its work. */
export const GoalHandle = z.object({
  harness: HarnessName,
  /** The harness's thread or conversation id. */
  session: z.string().max(200),
  workspace: z.string().regex(/^[\w-]{1,100}$/),
});
export type GoalHandle = z.infer<typeof GoalHandle>;

/**
 * `stage` runs an agent on an issue. `publish` pushes an issue's kept commit, with no agent. `triage` runs an agent
 * on many issues, so it belongs to their repository.
 */
export const JobKind = z.enum(['stage', 'publish', 'triage']);
export type JobKind = z.infer<typeof JobKind>;

/** Enough to prepare a workspace. It holds no text from the issue. */
export const JobSpec = z.object({
  kind: JobKind,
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
  /** The issue's key, and its number in its tracker's project, which is `SLUICE_ISSUE`. Both are null for triage. */
  key: z.string().nullable(),
  issue: z.int().nullable(),
  stage: AgentStage,
  attempt: z.int(),
  base: z.string(),
  /** The issue's branch. The job starts from its tip if Sluice has pushed to it, else from the base. */
  branch: z.string().nullable(),
  /** The ledger knows of a push to the branch. Otherwise a branch of that name may be someone else's. */
  pushed: z.boolean().default(false),
  /** The newest commit of the base that the branch contains. If the base no longer has it, that was rewritten. */
  builtOn: Sha.nullable().default(null),
  author: Author.default(SLUICE_AUTHOR),
  /** For each commit message, with `{harness}` and `{model}` still to be filled in. Empty for none. */
  trailer: z.string().default(''),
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
  /** What a `publish` job pushes, or the unpushed work that an agent goes on from. */
  kept: Commits.nullable().default(null),
  /** The head that a `publish` job pushes. Runners of protocol 1 know only this. */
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
export const PromptContext = z.object({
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
export type PromptContext = z.infer<typeof PromptContext>;

export const Lease = z.object({
  job: z.int(),
  token: z.string(),
  /** Lower starts first; then the lower job id. */
  urgency: z.int(),
  spec: JobSpec,
});
export type Lease = z.infer<typeof Lease>;

/** `brief` is the prompt's context. Runners of protocol 1 read it by that name, and the permit as `grant`. */
export const StartPermit = z.object({
  brief: PromptContext,
  budgetUsd: z.number(),
  tokenBudget: z.int(),
  prices: Prices.default({}),
});
export type StartPermit = z.infer<typeof StartPermit>;

/** Why a leased job may not start yet. */
export const StartHold = z.enum([
  /** Its scope is stopped, its repository is paused, or it was cancelled. */
  'stopped',
  /** Its issue or pull request must be read again first. */
  'rereading',
  'max-parallel',
  'stage-cap',
  'budget',
]);
export type StartHold = z.infer<typeof StartHold>;

const ShortText = z.string().max(200);

/** How a runner describes itself on every claim and heartbeat. */
export const RunnerInfo = z.object({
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
export type RunnerInfo = z.infer<typeof RunnerInfo>;
