// What follows from a workflow state. The rest of the Worker asks these, and the ledger indexes some of the answers.
import type { Cost } from '../protocol/cost.ts';
import { MINUTE } from '../protocol/duration.ts';
import { commandFor, type Reason } from '../protocol/reasons.ts';
import { RESERVATION_MS } from '../protocol/reservation.ts';
import { tail } from '../protocol/text.ts';
import { Gate, type IssueState, type Stage } from '../protocol/vocabulary.ts';
import type { AgentTask, Change, OwnPull, Phase, Task, WorkflowState } from './state.ts';

/** Early enough for a paced outbox to post the new reservation before the old one lapses. */
export const RENEW_AFTER_MS = RESERVATION_MS - 20 * MINUTE;

const ALL_GUIDANCE_LIMIT = 32_000;

const ISSUE_STATES = {
  queued: 'queued',
  admitted: 'queued',
  running: 'dispatched',
  opening: 'dispatched',
  backoff: 'waiting',
  'merge-gate': 'waiting',
  merging: 'waiting',
  ready: 'done',
  done: 'done',
  closed: 'skipped',
} as const;

/** The state that users see. */
export const issueStateOf = (phase: Phase): IssueState => ('state' in phase ? phase.state : ISSUE_STATES[phase.name]);

export function reasonOf(phase: Phase): Reason {
  return 'reason' in phase ? phase.reason : { code: phase.name };
}

export function taskOf(phase: Phase): Task {
  if (phase.name === 'closed') return phase.parked.task;
  return 'task' in phase ? phase.task : null;
}

export function agentTaskOf(phase: Phase): AgentTask | null {
  const task = taskOf(phase);
  return task?.kind === 'agent' ? task : null;
}

export const stageOf = ({ phase, change }: WorkflowState): Stage | null =>
  taskOf(phase)?.stage ?? (change.pull && 'merge');

export const costOf = ({ totalUsd, costIsEstimate, costIsPartial }: Omit<WorkflowState, 'phase'>): Cost => ({
  costUsd: totalUsd,
  costIsEstimate,
  costIsPartial,
});

export const openPullOf = ({ pull }: Change): OwnPull | null => (pull?.state === 'open' ? pull : null);

/** The first gate that has not approved the current head. */
export const openGate = ({ verdicts, head }: Change): Gate | undefined =>
  Gate.options.find(
    (gate) => !verdicts.some((each) => each.gate === gate && each.sha === head?.sha && each.verdict === 'approve'),
  );

/** The rejection of the current head, if a gate has rejected it. */
export const rejectionOf = ({ verdicts, head }: Change): Change['verdicts'][number] | undefined =>
  verdicts.find(({ sha, verdict }) => sha === head?.sha && verdict === 'reject');

/** The workflow has come to an end. Only a person, or feedback on a ready pull request, starts it again. */
export const isSettled = ({ name }: Phase): boolean => ['ready', 'parked', 'closed', 'done'].includes(name);

export const hasJob = ({ phase, stoppingJob }: WorkflowState): boolean =>
  stoppingJob || phase.name === 'admitted' || phase.name === 'running';

export const inOutage = (phase: Phase): boolean =>
  !isSettled(phase) && phase.name !== 'held' && (agentTaskOf(phase)?.outages ?? 0) > 0;

/** Work in progress, which goes before any new issue. */
export const hasBegun = ({ phase, counters, change }: WorkflowState): boolean =>
  !isSettled(phase) &&
  (counters.jobs > 0 || inOutage(phase) || phase.name === 'opening' || openPullOf(change) !== null);

/** It has a pull request open, or is on its way to one. */
export function takesPullSlot(state: WorkflowState): boolean {
  const { phase, change } = state;
  const notWanted = phase.name === 'held' && phase.state !== 'waiting';
  return openPullOf(change) !== null || phase.name === 'admitted' || (hasBegun(state) && !notWanted);
}

/** Something will soon happen to it without a person, so `drain` stays. */
export function keepsDrainAlive({ phase, stoppingJob }: WorkflowState): boolean {
  if (stoppingJob || phase.name === 'running' || phase.name === 'merging') return true;
  return 'keepsDrainAlive' in phase && phase.keepsDrainAlive;
}

export const needsApproval = (phase: Phase): boolean => commandFor(reasonOf(phase)) === 'approve';

/** Whether the checks and reviews of its pull request could change what happens next. If not, they are not read. */
export function takesFeedback(phase: Phase): boolean {
  if (phase.name === 'merge-gate' || phase.name === 'merging' || phase.name === 'ready') return true;
  if (phase.name !== 'queued' && phase.name !== 'admitted' && phase.name !== 'backoff') return false;
  // A goal or a kept commit was made for the feedback that it was given, and must be finished first.
  return !phase.task?.goal && !phase.task?.kept;
}

/** The guidance that its next agent would be given. */
export const guidanceOf = ({ guidance, phase }: Pick<WorkflowState, 'guidance' | 'phase'>): string | null =>
  joinGuidance(agentTaskOf(phase)?.guidance ?? null, guidance);

export const joinGuidance = (earlier: string | null, later: string | null): string | null =>
  tail([earlier, later].filter(Boolean).join('\n\n'), ALL_GUIDANCE_LIMIT) || null;

/** When it next needs a `reconcile` event, if nothing else happens. */
export function wakeAt({ phase, reservation }: WorkflowState): number | null {
  if ('until' in phase) return phase.until;
  if ('pollAt' in phase) return phase.pollAt;
  // Only a running agent renews its reservation, so a long wait adds no comments.
  return phase.name === 'running' && reservation?.active ? reservation.at + RENEW_AFTER_MS : null;
}
