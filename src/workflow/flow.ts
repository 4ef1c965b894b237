// Where one issue stands. Every field has a default, so a flow stored before the field existed still opens.
import * as z from 'zod';
import { Feedback, GoalHandle } from '../protocol/job.ts';
import { Outcome } from '../protocol/outcome.ts';
import { Answered } from '../protocol/result.ts';
import { GateView } from '../protocol/views.ts';
import { Gate, IssueState, Stage } from '../protocol/vocabulary.ts';

const count = z.int().default(0);
const maybe = <Schema extends z.ZodType>(schema: Schema): z.ZodDefault<z.ZodNullable<Schema>> =>
  schema.nullable().default(null);

/** Only a person's retry resets these. */
export const Counters = z.object({
  jobs: count,
  lost: count,
  /** In a row; they set the length of the back-off. */
  outages: count,
  rejections: z.partialRecord(Gate, z.int()).default({}),
  redCi: count,
  conflicts: count,
  changeRequests: count,
  usd: z.number().default(0),
});

/** What has been seen of the pull request's current head. */
export const Watch = z.object({
  since: z.number(),
  /** The head before Sluice's own push, which the forge may go on reporting for a moment. */
  replaced: maybe(z.string()),
  ci: maybe(z.enum(['none', 'pending', 'green', 'red'])),
  /** The checks that were all green, and since when. */
  green: maybe(z.object({ names: z.string(), since: z.number() })),
  conflictSince: maybe(z.number()),
  /** A merge of this head is in the outbox. */
  merging: z.boolean().default(false),
  mergeRefusals: count,
});

export const Flow = z.object({
  state: IssueState.default('queued'),
  reason: z.string().default(''),
  /** The workflow has ended. Only a person, or feedback on a finished pull request, starts it again. */
  settled: z.boolean().default(false),
  stage: maybe(Stage),
  /** `ending` is a running job that was told to stop. Nothing else may start until it has. */
  job: maybe(z.enum(['admitted', 'running', 'ending'])),
  /** When it was admitted as new work, which counts against `--limit`. */
  admittedAt: maybe(z.number()),
  /** It waits until then. */
  resumeAt: maybe(z.number()),
  /** When to look at the pull request again. */
  pollAt: maybe(z.number()),
  /** The wait is short and ends by itself, so `drain` stays for it. */
  patient: z.boolean().default(false),

  counters: Counters.prefault({}),
  /** How each failed attempt at this stage ended. */
  tried: z.array(z.string()).default([]),
  totalUsd: z.number().default(0),
  /** The native goal that a retry must resume, and the runner that has it. */
  goal: maybe(GoalHandle.extend({ runner: z.string() })),
  /** The job that is ending was at another stage, or was followed by a fresh start, so its goal is not kept. */
  dropsGoal: z.boolean().default(false),

  /** The title as it stood when it was last cleared for an agent. */
  title: z.string().default(''),
  /** A person asked for it by name, so its pull request is seen through whatever its lane. */
  named: z.boolean().default(false),
  needsApproval: z.boolean().default(false),
  /** `proven` once dispatch has seen that this text was on the forge at that time. */
  approval: maybe(z.object({ digest: z.string(), at: z.number(), proven: z.boolean() })),
  /** The newest comment that has been acted on. */
  heard: count,
  retried: z.boolean().default(false),
  guidance: maybe(z.string()),
  reservation: maybe(z.object({ at: z.number(), held: z.boolean(), runner: z.string() })),
  /** Taking this label off starts the issue again, once the forge is known to have had it. */
  parkedBy: maybe(z.object({ label: z.string(), written: z.boolean() })),

  /** Counts fresh starts. Each gets a branch of its own, since nothing is force-pushed. */
  generation: count,
  branch: maybe(z.string()),
  head: maybe(z.string()),
  /** The commit that the first writing job began from. If CI checked that, it is likely to check this change. */
  forkedFrom: maybe(z.string()),
  expectsChecks: z.boolean().default(false),
  verifiedHead: maybe(z.string()),
  /** A change to protected paths, kept on its runner until a person approves. */
  held: maybe(z.object({ result: Answered, runner: z.string(), at: z.number(), approved: z.boolean() })),
  /** The description of a pull request that is yet to be opened. */
  opening: maybe(z.string()),
  pull: maybe(
    z.object({ number: z.int(), url: z.string(), draft: z.boolean(), state: z.enum(['open', 'merged', 'closed']) }),
  ),
  /** What the last writing agent said, for the closing comment. */
  lastWord: maybe(Outcome),
  plan: maybe(z.object({ reason: z.string(), scopeFiles: z.array(z.string()) })),
  gates: z.array(GateView).default([]),
  feedback: z.array(Feedback).default([]),
  answeredReviews: z.array(z.int()).default([]),
  watch: maybe(Watch),
});
export type Flow = z.infer<typeof Flow>;

export const isParked = (flow: Flow): boolean => flow.settled && flow.state !== 'done';

/** Whether checks and reviews could lead to anything now. If not, they are left to be read later. */
export const takesFeedback = (flow: Flow): boolean =>
  // A job that only publishes a kept commit, or resumes a goal, would never see them.
  !isParked(flow) && flow.job !== 'running' && flow.job !== 'ending' && flow.held === null && flow.goal === null;

export const hasOpenPull = (flow: Flow): boolean => flow.pull?.state === 'open';

/** Work in progress, which goes before any new issue. */
export const hasBegun = (flow: Flow): boolean =>
  !flow.settled && (flow.counters.jobs + flow.counters.outages > 0 || hasOpenPull(flow));

/** It has a pull request open, or is on its way to one. */
export const takesPullSlot = (flow: Flow): boolean =>
  hasOpenPull(flow) ||
  flow.job === 'admitted' ||
  (hasBegun(flow) && flow.state !== 'skipped' && flow.state !== 'surfaced');

/** Something will happen to it without a person. */
export const isMoving = (flow: Flow): boolean => flow.job === 'running' || flow.job === 'ending' || flow.patient;

/** The first gate that has not approved the current head. */
export const openGate = (flow: Flow): Gate | undefined =>
  Gate.options.find(
    (gate) => !flow.gates.some((g) => g.gate === gate && g.sha === flow.head && g.verdict === 'approve'),
  );
