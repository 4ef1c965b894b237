// What a runner tells the Worker when a job ends.
import * as z from 'zod';
import { Commits } from './commits.ts';
import { GoalHandle } from './job.ts';
import { Outcome } from './outcome.ts';
import { clip } from './text.ts';
import { HarnessName, Sha } from './vocabulary.ts';

/** Cut rather than refused: a long message must never cost a result. */
const text = (limit: number): z.ZodString => z.string().overwrite((value) => clip(value, limit));

export const Usage = z.object({
  tokens: z.int().nonnegative(),
  /** Null where the harness does not say. */
  costUsd: z.number().nonnegative().nullable(),
});
export type Usage = z.infer<typeof Usage>;

export const Bound = z.enum(['time', 'silence', 'turns', 'tokens', 'money', 'progress', 'memory', 'processes', 'disk']);
export type Bound = z.infer<typeof Bound>;

/** The one record that every harness leaves, whatever its mode. */
export const HarnessRecord = Usage.extend({
  harness: HarnessName,
  model: text(200).nullable(),
  mode: z.enum(['native', 'managed']),
  modeReason: text(500),
  session: text(200).nullable(),
  objective: text(8000).nullable(),
  nativeStatus: text(100).nullable(),
  terminalReason: text(1000),
  turns: z.int().nonnegative(),
  /** The id of the last completed turn, where the harness has one. */
  lastTurn: text(200).nullable(),
  evaluatorReasons: z.array(text(1000)).overwrite((reasons) => reasons.slice(-20)),
  tokenBudget: z.int(),
  /** The dollars are what the tokens would have cost; a subscription paid for them. */
  costIsEstimate: z.boolean(),
  elapsedMs: z.int().nonnegative(),
});
export type HarnessRecord = z.infer<typeof HarnessRecord>;

/** The runner's own run of QA's proof. */
export const Proof = z.object({ passesOnHead: z.boolean(), failsOnBase: z.boolean(), output: text(8000) });
export type Proof = z.infer<typeof Proof>;

const Common = z.object({
  record: HarnessRecord.nullable().default(null),
  /** Set once a native goal has begun. */
  goal: GoalHandle.nullable().default(null),
  change: Commits.nullable().default(null),
});

export const Answered = Common.extend({
  kind: z.literal('answered'),
  /** The commit that the agent was given. */
  checkedOut: Sha.nullable(),
  /** A writing stage's outcome, or why a JSON stage could not run; null if the agent gave none. */
  outcome: Outcome.nullable().default(null),
  /** A JSON stage's answer, which the workflow validates. */
  answer: z.unknown().default(null),
  bound: Bound.nullable().default(null),
  verify: z.enum(['passed', 'failed', 'none']).default('none'),
  /** More on what went wrong, for the operator and the next agent. It is never posted. */
  detail: text(4000).nullable().default(null),
  /** Why the work cannot be published as the agent left it, in words that the agent can act on. */
  problem: text(8000).nullable().default(null),
  /** Files that were taken out of its commits, each with the reason. */
  leftOut: z
    .array(text(300))
    .overwrite((files) => files.slice(0, 10))
    .default([]),
  proof: Proof.nullable().default(null),
  pullTemplate: text(20_000).nullable().default(null),
});
export type Answered = z.infer<typeof Answered>;

export const OutageCause = z.enum(['harness', 'provider', 'setup', 'git', 'runner']);

export const JobResult = z.discriminatedUnion('kind', [
  Answered,
  /** Costs an attempt. */
  Common.extend({ kind: z.literal('crashed'), reason: text(2000) }),
  /** Costs nothing. `harness` and `interrupted` may run again at once, on a runner that is able; the others back off. */
  Common.extend({
    kind: z.literal('unavailable'),
    cause: z.enum([...OutageCause.options, 'interrupted']),
    reason: text(2000),
  }),
  /** A person stopped it, with `sluice cancel` or at its runner. */
  Common.extend({ kind: z.literal('cancelled') }),
  /** Its runner vanished, or its machine restarted under it. */
  Common.extend({ kind: z.literal('lost') }),
]);
export type JobResult = z.infer<typeof JobResult>;

/** The agent said done, and the runner found nothing against that. */
export const isFinished = (result: JobResult): boolean =>
  result.kind === 'answered' && result.outcome?.status === 'done' && result.verify !== 'failed' && !result.problem;
