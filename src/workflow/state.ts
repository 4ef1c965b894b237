// Where one issue stands. Data lives with the narrowest thing that it is about (the phase, the task, the head, the
// change or the issue), so it goes when that thing goes and nothing has to be reset by hand.
import * as z from 'zod';
import { Commits } from '../protocol/commits.ts';
import { Feedback, GoalHandle } from '../protocol/job.ts';
import { Outcome } from '../protocol/outcome.ts';
import { Reason } from '../protocol/reasons.ts';
import { Answered, HarnessRecord } from '../protocol/result.ts';
import { GateView } from '../protocol/views.ts';
import { AgentStage, Gate, IssueState } from '../protocol/vocabulary.ts';

const count = z.int().default(0);
const flag = z.boolean().default(false);
const time = z.number();
const maybe = <Schema extends z.ZodType>(schema: Schema): z.ZodDefault<z.ZodNullable<Schema>> =>
  schema.nullable().default(null);

const IssueStage = AgentStage.exclude(['triage']);
export type IssueStage = z.infer<typeof IssueStage>;

/** One stage, over however many jobs it takes. */
export const AgentTask = z.object({
  kind: z.literal('agent').default('agent'),
  stage: IssueStage,
  /** How each failed attempt ended. */
  tried: z.array(z.string()).default([]),
  /** Outages in a row, which set the length of the back-off. */
  outages: count,
  /** The native goal that the next job must resume, and the runner that has it. */
  goal: maybe(GoalHandle.extend({ runner: z.string() })),
  /** Its job was told to stop. If that job then reports a goal, the goal is this task's. */
  stopped: flag,
  /** Finished work that is only on its runner, because its push failed or it changes protected paths and needs approval. */
  kept: maybe(z.object({ result: Answered, runner: z.string(), at: time, approved: z.boolean() })),
  /** Unfinished work that is only on a runner. The next agent there goes on from it. */
  unpushed: maybe(Commits),
  /** Its agent has been told why its work cannot be published, which it is told once. */
  mending: flag,
  /** What a person told its agents. */
  guidance: maybe(z.string()),
  /** What a `fix` must answer, as of the last reading, and the reviews that this came from. */
  feedback: z.array(Feedback).default([]),
  reviewIds: z.array(z.int()).default([]),
});
export type AgentTask = z.infer<typeof AgentTask>;

/** `stage` has pushed its work, which still needs its pull request. */
const OpenPullTask = z.object({ kind: z.literal('open-pull'), stage: IssueStage, description: z.string() });
export type OpenPullTask = z.infer<typeof OpenPullTask>;

/** What an issue that has been set aside takes up again. Null if it has not begun, or only awaits its merge. */
const Task = maybe(z.union([OpenPullTask, AgentTask]));
export type Task = z.infer<typeof Task>;

const MergeWatch = z.object({
  since: time,
  /** The checks that were all green, and since when. */
  green: maybe(z.object({ names: z.string(), since: time })),
  refusals: count,
  /** How often in a row the forge has not known whether the base's rules are met. */
  unknowns: count,
  /** The forge has just answered a merge. The next reading must not ask again, or refusals would repeat with no pause. */
  justAnswered: flag,
});
export type MergeWatch = z.infer<typeof MergeWatch>;

const phase = <Name extends string, Shape extends z.ZodRawShape>(
  name: Name,
  shape: Shape,
): z.ZodObject<{ name: z.ZodLiteral<Name> } & Shape> => z.object({ name: z.literal(name), ...shape });

const Parked = phase('parked', {
  task: Task,
  state: IssueState.extract(['blocked', 'failed', 'quarantined', 'surfaced', 'done']),
  reason: Reason,
  /** Taking this label off retries the issue, once the tracker is known to have had it. */
  label: maybe(z.object({ name: z.string(), written: z.boolean() })),
});

const Phase = z.discriminatedUnion('name', [
  /** In line for a job. */
  phase('queued', { task: maybe(AgentTask), reason: Reason }),
  /** It has a job that has not started. `inspectedAt` is when that job was given its text. */
  phase('admitted', { task: AgentTask, reason: Reason, inspectedAt: maybe(time) }),
  phase('running', { task: AgentTask, reason: Reason }),
  /** It met an outage, and tries again at `until`. */
  phase('backoff', { task: AgentTask, reason: Reason, until: time, keepsDrainAlive: z.boolean() }),
  /** Its pull request is in the outbox. */
  phase('opening', { task: OpenPullTask }),
  /** With `merge = "auto"`, its pull request waits for what a merge needs. */
  phase('merge-gate', { reason: Reason, watch: MergeWatch, pollAt: time, keepsDrainAlive: z.boolean() }),
  /** Its merge is in the outbox. */
  phase('merging', { reason: Reason, watch: MergeWatch, pollAt: time }),
  /** Its pull request is with people. Feedback on it still starts a `fix`. */
  phase('ready', { reason: Reason, since: time, pollAt: maybe(time), keepsDrainAlive: z.boolean() }),
  /** Set aside for a cause that can pass. It is tried again at `until`, and whenever the issue changes. */
  phase('held', {
    task: Task,
    state: IssueState.extract(['waiting', 'surfaced', 'skipped']),
    reason: Reason,
    until: maybe(time),
  }),
  /** Set aside until a person acts. */
  Parked,
  /** Closed while it was parked. If it is reopened, it is parked as before. */
  phase('closed', { parked: Parked }),
  /** Merged, or closed with no change, at `at`. `closing` says that Sluice has asked the tracker to close it. */
  phase('done', { reason: Reason, at: time, closing: z.boolean() }),
]);
export type Phase = z.infer<typeof Phase>;
export type PhaseName = Phase['name'];
export type PhaseOf<Name extends PhaseName> = Extract<Phase, { name: Name }>;

/** The tip of the issue's branch, and what is known about that commit alone. */
export const Head = z.object({
  sha: z.string(),
  since: time,
  /** The head before Sluice's own push, which the forge may go on reporting for a moment. */
  replaced: maybe(z.string()),
  verified: flag,
  ci: maybe(z.enum(['none', 'pending', 'green', 'red'])),
  conflictSince: maybe(time),
  /** Since when only cancelled checks have been outstanding. */
  cancelledSince: maybe(time),
  /** People have been told that it is ready. */
  announced: flag,
  mergeRequested: flag,
});
export type Head = z.infer<typeof Head>;

export const OwnPull = z.object({
  number: z.int(),
  url: z.string(),
  draft: z.boolean(),
  state: z.enum(['open', 'merged', 'closed']),
  /** The base has checks, so this is likely to get some. */
  expectsChecks: flag,
  /** The newest command on it that has been acted on. */
  lastCommentId: count,
  answeredReviews: z.array(z.int()).default([]),
});
export type OwnPull = z.infer<typeof OwnPull>;

/** One go at the issue: a branch and its pull request. Starting over replaces it whole. */
export const Change = z.object({
  /** How many changes were pushed before it. Each has a branch of its own, since nothing is force-pushed. */
  generation: count,
  /** It answers a person who reopened the issue. */
  reopened: flag,
  plan: maybe(z.object({ reason: z.string(), scopeFiles: z.array(z.string()) })),
  branch: maybe(z.string()),
  /** The commit that its first writing job began from. */
  forkedFrom: maybe(z.string()),
  /** The newest commit of the base that Sluice's last push contains. */
  builtOn: maybe(z.string()),
  head: maybe(Head),
  /** Each harness and model that has answered for one of its stages. */
  agents: z.array(HarnessRecord.pick({ harness: true, model: true })).default([]),
  /** What the last writing agent said, for the closing comment. */
  outcome: maybe(Outcome),
  pull: maybe(OwnPull),
  /** Each gate's latest. `objections` is what a `fix` must answer while a rejection is of the current head. */
  verdicts: z.array(GateView.extend({ objections: z.string() })).default([]),
});
export type Change = z.infer<typeof Change>;

/** What the bounds count. A person's retry starts them again. */
export const Counters = z.object({
  jobs: count,
  lostRunners: count,
  rejections: z.partialRecord(Gate, z.int()).default({}),
  ciFixes: count,
  conflictFixes: count,
  reviewFixes: count,
  usd: z.number().default(0),
  tokens: count,
  turns: count,
});

export const WorkflowState = z.object({
  phase: Phase,
  change: Change.prefault({}),
  counters: Counters.prefault({}),
  /** These three are its `Cost`, over all its jobs and retries. */
  totalUsd: z.number().default(0),
  costIsEstimate: flag,
  costIsPartial: flag,
  /** A job that was told to stop has not reported yet. No other may start until it has. */
  stoppingJob: flag,
  /** What a person has said that no job has been given yet. */
  guidance: maybe(z.string()),
  /** That guidance was given to a gate that was parked. It says how to judge the change, so it calls for no fix. */
  guidanceIsForGate: flag,
  /** The other issues of the cycle of blockers in which it was last found. */
  cycle: z.array(z.int()).default([]),
  /** When it was admitted as new work, which counts against `--limit`. */
  admittedAt: maybe(time),
  /** It is in the day's count of finished issues. */
  counted: flag,
  /** The title as it stood when it was last cleared for an agent. */
  title: z.string().default(''),
  /** `sluice run` named it, so its pull request is seen through whatever its lane. */
  named: flag,
  /** A person has retried it, which overrules a quarantine label that it came with. */
  retried: flag,
  /** `proven` once an inspection has seen that this text was on the tracker at that time. */
  approval: maybe(z.object({ digest: z.string(), at: time, proven: z.boolean() })),
  /** The newest comment on the issue that has been acted on. */
  lastCommentId: count,
  /** The reservation comment, and whether it says that Sluice is at work. */
  reservation: maybe(z.object({ at: time, active: z.boolean(), runner: z.string() })),
});
export type WorkflowState = z.infer<typeof WorkflowState>;
