// What the workflow is told, and what it asks for in return.
import type { BlockerLink } from '../backlog/cycles.ts';
import type { Cost } from '../protocol/cost.ts';
import type { PromptContext } from '../protocol/job.ts';
import type { Outcome } from '../protocol/outcome.ts';
import type { Reason, ReasonOf } from '../protocol/reasons.ts';
import type { JobResult } from '../protocol/result.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Lane, Stage } from '../protocol/vocabulary.ts';
import type { AgentTask, WorkflowState } from './state.ts';
import type { PullState, Write, WriteOf, WriteResult } from './writes.ts';

/** The issue as the ledger last saw it. */
export interface IssueSnapshot {
  key: string;
  open: boolean;
  lane: Lane;
  labels: string[];
  /** Why Sluice leaves it alone, if it does. */
  skipReason: Reason | null;
  /** `sluice run` named it. */
  named: boolean;
  /** The keys of the open issues that its text names as blockers. */
  openBlockers: string[];
  /** A chain of blockers that leads back to it. */
  cycle: BlockerLink[] | null;
  /** Of its title and body. */
  digest: string;
  /** The forge closes it when its pull request merges, which it does only for the default branch. */
  closesOnMerge: boolean;
}

/** What a fresh reading of the issue found, just before its job is offered to runners. */
export type Inspection =
  | {
      kind: 'clear';
      issue: NonNullable<PromptContext['issue']>;
      approval: WorkflowState['approval'];
      /** One that Sluice opened, and that this ledger does not know. */
      ownPull: PullState | null;
    }
  | { kind: 'unapproved'; why: ReasonOf<'needs-approval'>['why'] }
  | { kind: 'reserved'; by: string; until: number }
  | { kind: 'answered'; outcome: Outcome; comment: number }
  | { kind: 'other-pull'; pull: number; by: string }
  | ({ kind: 'blocker-unknown' } & Pick<ReasonOf<'blocker-unknown'>, 'why' | 'names'>)
  /** `unwatched`: one of these keys can close without sync noticing. */
  | { kind: 'blocked'; by: string[]; unwatched: boolean };

export interface CheckReport {
  name: string;
  state: 'pending' | 'success' | 'failure' | 'skipped' | 'cancelled' | 'needs-approval' | 'unreadable';
  detail: string;
}

export interface PullFeedback {
  checks: CheckReport[];
  /** Trusted reviewers' requests for changes that still stand. */
  changeRequests: { id: number; text: string }[];
}

/** One fresh reading of Sluice's own pull request. */
export interface PullSnapshot {
  /** The workflow's head when the reading began. If that has moved since, the reading is stale. */
  knownHead: string | null;
  pull: PullState;
  /** By the forge's clock. */
  mergedAt: number | null;
  /** Null while the forge does not know, as on GitHub after each move of the base. */
  conflict: boolean | null;
  /** A person pointed it at another base than the one that the gates judged it against. */
  retargeted: boolean;
  /** Null if it was not read, because the workflow could not have acted on it. */
  feedback: PullFeedback | null;
}

export type Measure = 'usd' | 'tokens' | 'turns';
export type Amounts = Record<Measure, number>;

export interface JobBill {
  cost: Cost;
  /** What counts against the budgets. For a job that left no record, that can be more than it is known to have used. */
  charged: Amounts;
  /** Its ceilings, if the day's budget cut either short of the job's own. */
  dailyCap: Omit<Amounts, 'turns'> | null;
}

/** `comment` is set when the command came as one. */
interface FromPerson {
  comment?: { on: 'issue' | 'pull'; id: number; at: number };
}

export type Event =
  /** The issue may have changed, or a timer is due. */
  | { kind: 'reconcile' }
  | { kind: 'admitted' }
  /** Its unstarted job belongs to a config or a run that is over. */
  | { kind: 'recalled' }
  | { kind: 'inspected'; inspection: Inspection }
  | { kind: 'started'; runner: string }
  /** Someone else's reservation is older than this ledger's. */
  | { kind: 'reserved'; by: string; until: number }
  | ({ kind: 'finished'; result: JobResult; runner: string } & JobBill)
  | ({ kind: 'pull-seen' } & PullSnapshot)
  | { kind: 'reopened'; by: string; trusted: boolean }
  | { kind: 'triaged'; write: WriteOf<'triage'>; reason: string }
  | ({ kind: 'retry'; guidance: string | null; fresh: boolean } & FromPerson)
  | ({ kind: 'cancel' } & FromPerson)
  | ({ kind: 'approve' } & FromPerson)
  | WriteResult;

export type EventOf<Kind extends Event['kind']> = Extract<Event, { kind: Kind }>;

export type Effect =
  | { kind: 'create-job'; task: AgentTask }
  /** Lets runners claim the job. */
  | { kind: 'offer-job'; task: AgentTask; context: PromptContext }
  /** Ends a job that has not started. */
  | { kind: 'withdraw-job' }
  /** Tells a running job to stop. */
  | { kind: 'stop-job' }
  | { kind: 'write'; write: Write }
  /** Has other issues reconciled, because their reasons may have changed too. */
  | { kind: 'wake'; issues: number[] }
  /** Adds to the day's count of finished issues. */
  | { kind: 'count-done' }
  /** Lengthens or ends the run of failures that pauses a repository. */
  | { kind: 'count-failure' }
  | { kind: 'reset-failures' };

/** A line of the audit log that closes a stage. */
interface StageExit {
  stage: Stage;
  decision: string;
  reason: string;
}

export interface Decision {
  state: WorkflowState;
  effects: Effect[];
  exit: StageExit | null;
}

export interface Situation {
  issue: IssueSnapshot;
  settings: Settings;
  now: number;
}

/** A decision in the making. A rule changes this copy of the state, adds effects, and returns the next phase. */
export interface Transition extends Situation, Omit<Decision, 'state'> {
  state: Omit<WorkflowState, 'phase'>;
  /** The stage that the issue was at when the event came. */
  stage: Stage | null;
}
