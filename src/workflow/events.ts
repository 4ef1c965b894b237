// What the workflow is told, and what it asks for in return.
import type { Brief } from '../protocol/job.ts';
import type { Outcome } from '../protocol/outcome.ts';
import type { JobResult } from '../protocol/result.ts';
import type { Settings } from '../protocol/settings.ts';
import type { AgentStage, Lane, Stage } from '../protocol/vocabulary.ts';
import type { Flow } from './flow.ts';
import type { Write } from './writes.ts';

/** The issue as the ledger last saw it. */
export interface Facts {
  /** `owner/name#12` */
  ref: string;
  number: number;
  title: string;
  open: boolean;
  lane: Lane;
  labels: string[];
  /** Why Sluice leaves it alone, if it does. */
  aside: string | null;
  /** `sluice run` named it. */
  named: boolean;
  openBlockers: number[];
  digest: string;
}

export interface Situation {
  facts: Facts;
  settings: Settings;
  now: number;
}

export type PullState = NonNullable<Flow['pull']> & { branch: string; head: string };

/** What dispatch found when it read the issue afresh. */
export type Inspection =
  | { kind: 'clear'; issue: NonNullable<Brief['issue']>; approval: Flow['approval']; ownPull: PullState | null }
  | { kind: 'unapproved'; why: string }
  | { kind: 'reserved'; by: string; until: number }
  | { kind: 'answered'; outcome: Outcome; comment: number }
  | { kind: 'rival-pull'; number: number; author: string }
  /** `unwatched`: one of them can close without sync noticing. */
  | { kind: 'blocked'; by: string[]; unwatched: boolean };

export interface CheckReport {
  name: string;
  state: 'pending' | 'success' | 'failure' | 'skipped';
  detail: string;
}

export interface PullFeedback {
  checks: CheckReport[];
  /** Trusted reviewers' requests for changes that still stand. */
  changeRequests: { id: number; text: string }[];
}

export interface PullSighting {
  /** The flow's head when the reading began. If that has moved since, the reading is stale. */
  knownHead: string | null;
  pull: PullState;
  conflict: boolean;
  /** A person pointed it at another base than the one that the gates judged it against. */
  retargeted: boolean;
  /** Null if it was not read, because the flow could not have acted on it. */
  feedback: PullFeedback | null;
}

/** Set when a person's word came as a comment. */
interface Said {
  comment?: { id: number; at: number };
}

export type Event =
  | { kind: 'admitted' }
  | { kind: 'recalled' }
  /** The facts changed, or a timer is due. */
  | { kind: 'reviewed' }
  | { kind: 'inspected'; inspection: Inspection }
  | { kind: 'started'; runner: string }
  | { kind: 'outreserved'; by: string; until: number }
  /** `rationed`: the day's budget, not the job's own, set its ceiling. */
  | { kind: 'finished'; result: JobResult; runner: string; usd: number; rationed: boolean }
  | { kind: 'pull-opened'; pull: PullState; baseHasChecks: boolean }
  | ({ kind: 'pull-seen' } & PullSighting)
  | { kind: 'merge-answered'; refusal: string | null }
  | { kind: 'labelled'; names: string[] }
  | { kind: 'write-refused'; write: Write['kind']; message: string }
  | { kind: 'triaged'; write: Extract<Write, { kind: 'triage' }>; reason: string }
  | ({ kind: 'retry'; guidance: string | null; fresh: boolean } & Said)
  | ({ kind: 'cancel' } & Said)
  | ({ kind: 'approve' } & Said);

export type EventOf<Kind extends Event['kind']> = Extract<Event, { kind: Kind }>;

export type Effect =
  | { kind: 'admit'; stage: AgentStage }
  | { kind: 'ready'; stage: AgentStage; brief: Brief }
  /** Ends a job that has not started. */
  | { kind: 'withdraw' }
  /** Tells a running job to stop. */
  | { kind: 'abort' }
  | { kind: 'write'; write: Write }
  /** Feeds the day's totals and the repository's run of failures. */
  | { kind: 'tally'; as: 'done' | 'failed' | 'forgiven' };

/** A line of the audit log that closes a stage. */
export interface StageExit {
  stage: Stage;
  decision: string;
  reason: string;
}

export interface Decision {
  flow: Flow;
  effects: Effect[];
  exit: StageExit | null;
}

/** A decision in the making. The rules change this copy; `decide` hands out the result. */
export type Step = Decision & Situation;
