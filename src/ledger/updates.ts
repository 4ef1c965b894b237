// Commits the workflow's decisions. Nothing else writes an issue's workflow state.
import { and, eq, sql } from 'drizzle-orm';
import { explain } from '../protocol/reasons.ts';
import { stagePlan } from '../protocol/stages.ts';
import { clip } from '../protocol/text.ts';
import type { Decision, Effect, Event } from '../workflow/events.ts';
import {
  guidanceOf,
  hasBegun,
  hasJob,
  inOutage,
  issueStateOf,
  keepsDrainAlive,
  needsApproval,
  openPullOf,
  reasonOf,
  stageOf,
  takesPullSlot,
  wakeAt,
} from '../workflow/selectors.ts';
import { recallJobs } from './admission.ts';
import { liveJob, repoPaused } from './conditions.ts';
import type { Issue, IssueContext } from './context.ts';
import { addToDay } from './days.ts';
import { each, type Guard, type Ledger, type Statement } from './ledger.ts';
import { events, type IssueRow, issues, jobs, outbox, repos } from './schema.ts';
import { jobKindOf, specOf } from './specs.ts';

/** A push costs nothing, so it must not stand in line behind jobs that wait for the budget. */
const BEFORE_ANY_AGENT = -1;

export interface IssueUpdate {
  /** As it was when the decision was made. */
  context: IssueContext;
  event: Event;
  decision: Decision;
  guard?: Guard;
}

/** `stale`: someone else changed an issue first. `guarded`: a guard did not hold. Either way nothing was written. */
export type CommitResult = 'done' | 'stale' | 'guarded';

/** Commits all the updates and the other statements, or none. */
export async function commitUpdates(
  ledger: Ledger,
  updates: IssueUpdate[],
  also: Statement[],
  now: number,
): Promise<CommitResult> {
  try {
    await ledger.batch([...updates.flatMap((update) => statementsOf(ledger, update, now)), ...also]);
    return 'done';
  } catch (error) {
    const message = error instanceof Error ? error.message : '';
    if (message.includes('UNIQUE constraint failed: events.')) return 'stale';
    if (message.includes('NOT NULL constraint failed: events.version')) return 'guarded';
    throw error;
  }
}

function columnsAfter(
  { context: { issue }, decision: { state } }: IssueUpdate,
  now: number,
): Partial<IssueRow & Issue> {
  const workflowState = issueStateOf(state.phase);
  return {
    version: issue.version + 1,
    workflow: state,
    workflowState,
    changedAt: workflowState === issue.state ? (issue.changedAt ?? now) : now,
    stage: stageOf(state),
    hasJob: hasJob(state),
    begun: hasBegun(state),
    inOutage: inOutage(state.phase),
    needsApproval: needsApproval(state.phase),
    keepsDrainAlive: keepsDrainAlive(state),
    takesPullSlot: takesPullSlot(state),
    openPull: openPullOf(state.change)?.number ?? null,
    head: state.change.head?.sha ?? null,
    admittedAt: state.admittedAt,
    wakeAt: wakeAt(state),
  };
}

/** The issue as it will be once the update is committed. */
export const issueAfter = (update: IssueUpdate, now: number): Issue => ({
  ...update.context.issue,
  ...columnsAfter(update, now),
  state: issueStateOf(update.decision.state.phase),
});

function statementsOf(ledger: Ledger, update: IssueUpdate, now: number): Statement[] {
  return [
    auditRow(ledger, update, now),
    ledger.db.update(issues).set(columnsAfter(update, now)).where(eq(issues.id, update.context.issue.id)),
    ...update.decision.effects.flatMap((effect) => statementsFor(ledger, update, effect, now)),
  ];
}

/** What the audit log says about an event in place of the issue's reason, if anything. */
function remarkOn({ event, decision: { exit, state } }: IssueUpdate): string | null {
  if (exit) return exit.reason;
  if (event.kind === 'write-refused') return `The forge refused a write (${event.write}): ${event.message}`;
  if (event.kind === 'reopened') return `Reopened by ${event.by}.`;
  const guidance = event.kind === 'retry' ? guidanceOf(state) : null;
  return guidance && `Guidance for the next agent: ${guidance}`;
}

function auditRow({ db }: Ledger, update: IssueUpdate, now: number): Statement {
  const { context, event, decision, guard } = update;
  const { issue, scope } = context;
  const { state, exit } = decision;
  const record = event.kind === 'finished' ? event.result.record : null;
  const remark = remarkOn(update);
  const { reason, plainReason } = explain(reasonOf(state.phase), issue.key);
  const byPerson = event.kind === 'retry' || event.kind === 'approve';
  const looksDifferent =
    issueStateOf(state.phase) !== issue.state || reason !== explain(reasonOf(issue.workflow.phase), issue.key).reason;
  return db.insert(events).values({
    issueId: issue.id,
    // The guard has to abort the whole batch. An UPDATE that matches no row would not, but a NULL here does.
    version: guard ? sql`iif(${guard}, ${issue.version + 1}, NULL)` : issue.version + 1,
    at: now,
    runId: scope.runId,
    kind: event.kind,
    notable: remark !== null || byPerson || looksDifferent,
    state: issueStateOf(state.phase),
    stage: exit?.stage ?? stageOf(state),
    decision: exit?.decision,
    reason: clip(remark ?? reason, 4000),
    plainReason: remark === null && plainReason !== reason ? clip(plainReason, 4000) : null,
    harness: record?.harness,
    model: record?.model,
    pr: state.change.pull?.number,
    prUrl: state.change.pull?.url,
    ci: state.change.head?.ci,
    durationMs: record?.elapsedMs,
  });
}

function statementsFor({ db }: Ledger, { context, decision }: IssueUpdate, effect: Effect, now: number): Statement[] {
  const { issue, repo, scope } = context;
  const itsJob = and(eq(jobs.issueId, issue.id), liveJob);
  switch (effect.kind) {
    case 'create-job': {
      const { stage, goal } = effect.task;
      const { harness, maxParallel } = stagePlan(scope.settings, stage);
      const kind = jobKindOf(effect.task);
      const urgency = kind === 'publish' ? BEFORE_ANY_AGENT : issue.urgency;
      const job = { scope: scope.name, repoId: repo.id, issueId: issue.id, kind, stage, urgency };
      const takeTurn = sql`UPDATE repos SET served_at = (SELECT max(served_at) FROM repos WHERE scope = ${scope.name}) + 1
        WHERE id = ${repo.id}`;
      return [
        db.insert(jobs).values({
          ...job,
          harness: goal?.harness ?? harness,
          stageCap: maxParallel,
          state: 'admitted',
        }),
        sql`UPDATE issues SET dirty = dirty + 1 WHERE id = ${issue.id}`,
        ...(issue.begun ? [] : [takeTurn]),
      ];
    }
    case 'offer-job': {
      const { task } = effect;
      const offered = {
        spec: specOf(context, { issue, task, state: decision.state }),
        promptContext: effect.context,
        state: sql`iif(state = 'admitted', 'ready', state)`,
        preferredRunner: task.kept?.runner ?? task.goal?.runner,
      };
      return [
        db
          .update(jobs)
          .set(offered)
          .where(and(itsJob, eq(jobs.recalled, false))),
      ];
    }
    case 'withdraw-job':
      return [
        db
          .update(jobs)
          .set({ state: 'ended', result: 'withdrawn', endedAt: now, token: null, promptContext: null })
          .where(itsJob),
      ];
    case 'stop-job':
      return [db.update(jobs).set({ cancelled: true }).where(itsJob)];
    case 'write':
      return [db.insert(outbox).values({ issueId: issue.id, marker: crypto.randomUUID(), write: effect.write })];
    case 'wake':
      return [sql`UPDATE issues SET dirty = dirty + 1 WHERE id IN ${each(effect.issues)}`];
    case 'count-done':
      return [addToDay(scope.name, now, { done: 1 })];
    case 'count-failure':
      return [
        sql`UPDATE repos SET failed_in_row = failed_in_row + 1 WHERE id = ${repo.id}`,
        ...recallJobs(sql`jobs.repo_id = ${repo.id} AND (SELECT ${repoPaused} FROM repos WHERE id = ${repo.id})`, now),
      ];
    case 'reset-failures':
      return [
        db
          .update(repos)
          .set({ failedInRow: 0 })
          .where(sql`id = ${repo.id} AND failed_in_row > 0`),
      ];
  }
}
