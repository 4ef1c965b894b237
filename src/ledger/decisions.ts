// Turns a decision into the statements of one batch.
import { and, eq, type SQL, sql, type SQLWrapper } from 'drizzle-orm';
import type { JobSpec } from '../protocol/job.ts';
import { stagePlan } from '../protocol/stages.ts';
import { clip } from '../protocol/text.ts';
import { wakeAt } from '../workflow/decide.ts';
import type { Decision, Effect, Event } from '../workflow/events.ts';
import { type Flow, hasBegun, isMoving, takesPullSlot } from '../workflow/flow.ts';
import type { Case } from './cases.ts';
import { recallJobs } from './admission.ts';
import { liveJob, repoPaused } from './conditions.ts';
import { addToDay } from './days.ts';
import type { Ledger } from './ledger.ts';
import { events, type IssueRow, issues, jobs, outbox, repos } from './schema.ts';
import { specOf } from './specs.ts';

export interface Change {
  subject: Case;
  event: Event;
  decision: Decision;
  /** Must hold when the batch runs, or all of it fails. */
  guard?: SQL;
}

/** Why a batch of changes was refused: someone else decided first, or a guard did not hold. */
export function refusalOf(error: unknown): 'stale' | 'guarded' | null {
  const message = error instanceof Error ? error.message : '';
  if (message.includes('UNIQUE constraint failed: events.')) return 'stale';
  return message.includes('NOT NULL constraint failed: events.version') ? 'guarded' : null;
}

export function columnsAfter({ subject: { issue }, decision: { flow } }: Change, now: number): Partial<IssueRow> {
  return {
    version: issue.version + 1,
    flow,
    state: flow.state,
    reason: flow.reason,
    changedAt: flow.state === issue.state ? (issue.changedAt ?? now) : now,
    hasJob: flow.job !== null,
    begun: hasBegun(flow),
    moving: isMoving(flow),
    takesPullSlot: takesPullSlot(flow),
    admittedAt: flow.admittedAt,
    wakeAt: wakeAt(flow),
  };
}

export function statementsOf(ledger: Ledger, change: Change, now: number): SQLWrapper[] {
  const { subject, decision } = change;
  return [
    auditRow(ledger, change, now),
    ledger.db.update(issues).set(columnsAfter(change, now)).where(eq(issues.id, subject.issue.id)),
    ...decision.effects.flatMap((effect) => carryOut(ledger, subject, decision.flow, effect, now)),
  ];
}

function auditRow({ db }: Ledger, { subject, event, decision, guard }: Change, now: number): SQLWrapper {
  const { issue, scope } = subject;
  const { flow, exit } = decision;
  const record = event.kind === 'finished' ? event.result.record : null;
  const refusal =
    event.kind === 'write-refused' ? `The forge refused a write (${event.write}): ${event.message}` : null;
  const byPerson = event.kind === 'retry' || event.kind === 'approve';
  return db.insert(events).values({
    issueId: issue.id,
    // An UPDATE that matches nothing would not abort the batch. A NULL here does.
    version: guard ? sql`iif(${guard}, ${issue.version + 1}, NULL)` : issue.version + 1,
    at: now,
    runId: scope.runId,
    kind: event.kind,
    notable: Boolean(exit ?? refusal) || byPerson || flow.state !== issue.state || flow.reason !== issue.reason,
    state: flow.state,
    stage: exit?.stage ?? flow.stage,
    decision: exit?.decision,
    reason: clip(exit?.reason ?? refusal ?? flow.reason, 4000),
    harness: record?.harness,
    model: record?.model,
    pr: flow.pull?.number,
    prUrl: flow.pull?.url,
    ci: flow.watch?.ci,
    durationMs: record?.elapsedMs,
  });
}

function carryOut(ledger: Ledger, subject: Case, flow: Flow, effect: Effect, now: number): SQLWrapper[] {
  const { db } = ledger;
  const { issue, repo, scope } = subject;
  const itsJob = and(eq(jobs.issueId, issue.id), liveJob);
  const itsRepo = eq(repos.id, repo.id);
  switch (effect.kind) {
    case 'admit': {
      const { stage } = effect;
      const { harness, maxParallel } = stagePlan(scope.settings, stage);
      const job = { scope: scope.name, repoId: repo.id, issueId: issue.id, stage, urgency: issue.urgency };
      const lastTurn = sql`(SELECT max(served_at) FROM repos WHERE scope = ${scope.name})`;
      return [
        db
          .insert(jobs)
          .values({ ...job, harness: flow.goal?.harness ?? harness, stageCap: maxParallel, state: 'admitted' }),
        db
          .update(issues)
          .set({ dirty: sql`dirty + 1` })
          .where(eq(issues.id, issue.id)),
        ...(issue.begun
          ? []
          : [
              db
                .update(repos)
                .set({ servedAt: sql`${lastTurn} + 1` })
                .where(itsRepo),
            ]),
      ];
    }
    case 'ready': {
      const spec: JobSpec = specOf(subject, effect.stage, { number: issue.number, flow });
      const state = sql`iif(state = 'admitted', 'ready', state)`;
      const preferredRunner = flow.held?.runner ?? flow.goal?.runner;
      const notRecalled = eq(jobs.recalled, false);
      return [
        db.update(jobs).set({ spec, brief: effect.brief, state, preferredRunner }).where(and(itsJob, notRecalled)),
      ];
    }
    case 'withdraw':
      return [
        db
          .update(jobs)
          .set({ state: 'ended', result: 'withdrawn', endedAt: now, token: null, brief: null })
          .where(itsJob),
      ];
    case 'abort':
      return [db.update(jobs).set({ cancelled: true }).where(itsJob)];
    case 'write':
      return [db.insert(outbox).values({ issueId: issue.id, marker: crypto.randomUUID(), write: effect.write })];
    case 'tally':
      return [
        db
          .update(repos)
          .set({ failedInRow: effect.as === 'failed' ? sql`failed_in_row + 1` : 0 })
          .where(itsRepo),
        ...(effect.as === 'failed'
          ? recallJobs(sql`jobs.repo_id = ${repo.id} AND (SELECT ${repoPaused} FROM repos WHERE id = ${repo.id})`, now)
          : []),
        ...(effect.as === 'done' ? [addToDay(scope.name, now, { done: 1 })] : []),
      ];
  }
}
