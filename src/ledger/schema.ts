// Times are milliseconds since the epoch. Triggers (in migrations/) keep `tallies` and follow `links`.
// oxlint-disable explicit-function-return-type -- drizzle infers each table's type from its column builders.
import { desc, sql } from 'drizzle-orm';
import { customType, index, integer, primaryKey, real, sqliteTable, text, uniqueIndex } from 'drizzle-orm/sqlite-core';
import * as z from 'zod';
import { NEW_WORK, UNSCORED } from '../backlog/rank.ts';
import type { GoalHandle, JobKind, JobSpec, PromptContext, RunnerInfo } from '../protocol/job.ts';
import type { Prices } from '../protocol/prices.ts';
import { Reason } from '../protocol/reasons.ts';
import type { HarnessRecord } from '../protocol/result.ts';
import { ScopeSettings } from '../protocol/settings.ts';
import type { JobState, JobView, Problem } from '../protocol/views.ts';
import type { AgentStage, ForgeKind, HarnessName, IssueState, Lane, Stage, Tier } from '../protocol/vocabulary.ts';
import { WorkflowState } from '../workflow/state.ts';
import { Write, WriteResult } from '../workflow/writes.ts';

/** JSON that is checked, and given its newer defaults, as it is read. */
const parsed = <Data>(schema: z.ZodType<Data>) =>
  customType<{ data: Data; driverData: string }>({
    dataType: () => 'text',
    toDriver: (value) => JSON.stringify(value),
    fromDriver: (value) => schema.parse(JSON.parse(value)),
  })();
const json = <Data>() => text({ mode: 'json' }).$type<Data>();
const flag = () => integer({ mode: 'boolean' }).notNull().default(false);
const blank = () => text().notNull().default('');
const count = () => integer().notNull().default(0);

/** A row that one invocation at a time works on, and that backs off when that fails. */
const task = () => ({ leasedAt: count(), notBefore: count(), failures: count(), trouble: json<Problem>() });

/** One row. */
export const ledger = sqliteTable('ledger', {
  /** Tells this ledger's comments from another's. */
  id: text().primaryKey(),
  aliveAt: count(),
  upSince: count(),
  prunedAt: count(),
});

export const hosts = sqliteTable('hosts', {
  origin: text().primaryKey(),
  active: flag(),
  forge: text().$type<ForgeKind>().notNull(),
  tokenVariable: text().notNull(),
  /** Of the token that this host accepted, so that the same one is not sent elsewhere by default. */
  fingerprint: text().notNull(),
  login: text().notNull(),
  pausedUntil: count(),
  writeIntervalMs: count(),
  nextWriteAt: count(),
  /** When the hourly allowance of writes will be whole again. */
  writesRestoredAt: count(),
});

export const scopes = sqliteTable(
  'scopes',
  {
    name: text().primaryKey(),
    active: flag(),
    stopped: flag(),
    /** The scope that took over its repositories when it left the config, and so bears what it has spent. */
    successor: text(),
    /** Its repositories are in `sources`. */
    settings: parsed(ScopeSettings.omit({ repos: true })).notNull(),
    maxParallel: count(),
    everyMs: count(),
    trustedOwners: json<Record<string, string[]>>().notNull(),
    trustedUsers: json<string[]>().notNull(),
    prices: json<Prices>().notNull().default({}),
    appliedAt: count(),
    /** Its config came from `drain` or `run`, which also set the next four. */
    foreground: flag(),
    startLimit: integer(),
    force: flag(),
    dryRun: flag(),
    /** The keys that `run` named, in lower case. */
    only: json<string[]>(),
    runId: text().notNull(),
    runStartedAt: count(),
    runCompletedAt: integer(),
    /** Refreshes since the config was applied. */
    cycle: count(),
    /** The last repository that this refresh has polled. Kept here, so that an unchanged repository costs no write. */
    polledThrough: integer(),
    refreshAt: count(),
  },
  (t) => [
    index('scopes_successor')
      .on(t.successor)
      .where(sql`successor IS NOT NULL`),
  ],
);

/** Values of `sources.dueAt`. Admission waits for a source that has never been resolved, but not for a second look. */
export const [UNRESOLVED, RESOLVE_AGAIN] = [0, 1];

/** The entries of a scope's `repos`, which resolve to repositories. */
export const sources = sqliteTable(
  'sources',
  {
    id: integer().primaryKey({ autoIncrement: true }),
    scope: text().notNull(),
    origin: text().notNull(),
    owner: text().notNull(),
    name: text().notNull(),
    page: text(),
    passStartedAt: count(),
    /** A time, `UNRESOLVED` or `RESOLVE_AGAIN`. */
    dueAt: count(),
    ...task(),
  },
  (t) => [uniqueIndex('sources_address').on(t.scope, t.origin, t.owner, t.name), index('sources_due').on(t.dueAt)],
);

/** Where a tracker numbers its issues. An issue's key is the prefix and its number, so a rename changes one row. */
export const projects = sqliteTable(
  'projects',
  {
    id: integer().primaryKey(),
    origin: text().notNull(),
    /** The tracker's own, which outlasts a rename. */
    externalId: text().notNull(),
    keyPrefix: text().notNull(),
  },
  (t) => [uniqueIndex('projects_identity').on(t.origin, t.externalId)],
);

export interface SyncPass {
  rescan: boolean;
  /** By the forge's clock. */
  startedAt: number;
  page: string | null;
}

export const repos = sqliteTable(
  'repos',
  {
    id: integer().primaryKey(),
    origin: text().notNull(),
    forgeId: integer().notNull(),
    scope: text().notNull(),
    sourceId: integer().notNull(),
    /** The project whose issues are synced with it. */
    projectId: count(),
    /** False once the config, or the forge, has dropped it. Its history stays. */
    listed: flag(),
    resolvedAt: count(),
    owner: text().notNull(),
    name: text().notNull(),
    defaultBranch: text().notNull(),
    cloneUrl: text().notNull(),
    /** Its issues have been read whole under the current config. */
    read: flag(),
    since: integer(),
    etag: text(),
    pass: json<SyncPass>(),
    selection: text().notNull().default(''),
    rescanAt: count(),
    servedAt: count(),
    failedInRow: count(),
    triageAt: count(),
    triageTrouble: text(),
    ...task(),
  },
  (t) => [
    uniqueIndex('repos_identity').on(t.origin, t.forgeId),
    index('repos_scope').on(t.scope),
    index('repos_unfinished')
      .on(t.scope)
      .where(sql`read = 0 OR pass IS NOT NULL OR failures > 0`),
  ],
);

/** The issues that a rescan has seen so far, one row for each page, which spares it a write for each issue. */
export const seenIssueNumbers = sqliteTable(
  'seen_issue_numbers',
  { projectId: integer().notNull(), numbers: json<number[]>().notNull() },
  (t) => [index('seen_issue_numbers_project').on(t.projectId)],
);

export const issues = sqliteTable(
  'issues',
  {
    id: integer().primaryKey(),
    projectId: integer().notNull(),
    number: integer().notNull(),
    /** Where its code is. */
    repoId: integer().notNull(),

    // The tracker's side, written by sync. An issue that is only known as the target of a link has these defaults.
    fingerprint: blank(),
    open: flag(),
    title: blank(),
    url: blank(),
    labels: json<string[]>().notNull().default([]),
    comments: count(),
    digest: blank(),
    /** Its `updatedAt` when this text was first seen in this lane. */
    textSeenAt: count(),
    createdAt: count(),
    updatedAt: count(),
    lane: text().$type<Lane>().notNull().default('untriaged'),
    tier: text().$type<Tier>(),
    skipReason: parsed(Reason),
    /** The start of its body, only while it awaits triage. */
    excerpt: text(),
    score: integer().notNull().default(UNSCORED),
    unblocks: count(),
    /** Counts the changes that have not been reconciled yet. */
    dirty: count(),
    /** The next reconcile must read it from the tracker again. */
    stale: flag(),

    // The outbox's side.
    reservationComment: integer(),
    writeResults: parsed(z.array(WriteResult))
      .notNull()
      .default(sql`'[]'`),

    // The workflow's side, which is null until the issue's first event.
    version: count(),
    workflow: parsed(WorkflowState),
    changedAt: integer(),
    // What queries need to know of `workflow`, which they never look into.
    workflowState: text().$type<IssueState>(),
    stage: text().$type<Stage>(),
    hasJob: flag(),
    begun: flag(),
    inOutage: flag(),
    needsApproval: flag(),
    keepsDrainAlive: flag(),
    takesPullSlot: flag(),
    openPull: integer(),
    head: text(),
    admittedAt: integer(),
    wakeAt: integer(),

    /** Before its first event, this follows from the tracker's side, as `initialState` does. */
    state: text()
      .$type<IssueState>()
      .notNull()
      .generatedAlwaysAs(
        sql`coalesce(workflow_state, iif(NOT open, 'skipped', iif(skip_reason IS NULL, 'queued', iif(lane = 'interactive', 'surfaced', 'skipped'))))`,
      ),

    urgency: integer()
      .notNull()
      .generatedAlwaysAs(sql.raw(`iif(begun, 0, ${NEW_WORK}) + coalesce(cast(substr(tier, 2) AS integer), 5)`)),
    dueAt: integer().generatedAlwaysAs(sql`iif(dirty > 0, 0, wake_at)`),
    ...task(),
  },
  (t) => {
    const rank = [t.urgency, desc(sql`score`), desc(sql`unblocks`), t.createdAt, t.number] as const;
    return [
      uniqueIndex('issues_identity').on(t.projectId, t.number),
      index('issues_by_lane')
        .on(t.repoId, t.lane, ...rank)
        .where(sql`open = 1`),
      index('issues_by_state')
        .on(t.repoId, t.state, ...rank)
        .where(sql`open = 1`),
      index('issues_due')
        .on(t.dueAt)
        .where(sql`due_at IS NOT NULL`),
      index('issues_keeping_drain_alive')
        .on(t.repoId)
        .where(sql`keeps_drain_alive = 1`),
      index('issues_with_pull')
        .on(t.repoId)
        .where(sql`takes_pull_slot = 1`),
      index('issues_admitted')
        .on(t.repoId, t.admittedAt)
        .where(sql`admitted_at IS NOT NULL`),
      index('issues_recent')
        .on(t.changedAt)
        .where(sql`changed_at IS NOT NULL`),
      index('issues_recent_by_state')
        .on(t.state, t.changedAt)
        .where(sql`changed_at IS NOT NULL`),
      index('issues_untriaged')
        .on(t.repoId)
        .where(sql`excerpt IS NOT NULL`),
    ];
  },
);

/** The issue `source` waits for the issue `target`: as sync read its text (`blocked-by`), or as an inspection found (`depends-on`). */
export const links = sqliteTable(
  'links',
  {
    source: integer().notNull(),
    kind: text().$type<'blocked-by' | 'depends-on'>().notNull(),
    target: integer().notNull(),
  },
  (t) => [primaryKey({ columns: [t.source, t.kind, t.target] }), index('links_target').on(t.target)],
);

/** Open pull requests, anyone's, that say that they close an issue. */
export const closingPulls = sqliteTable(
  'closing_pulls',
  { repoId: integer().notNull(), pull: integer().notNull(), issueId: integer().notNull() },
  (t) => [primaryKey({ columns: [t.repoId, t.pull, t.issueId] }), index('closing_pulls_issue').on(t.issueId)],
);

/** Issue counts, so that reading totals costs the same for any backlog. */
export const tallies = sqliteTable(
  'tallies',
  {
    repoId: integer().notNull(),
    lane: text().$type<Lane>().notNull(),
    state: text().$type<IssueState>().notNull(),
    open: flag(),
    issues: count(),
  },
  (t) => [primaryKey({ columns: [t.repoId, t.lane, t.state, t.open] })],
);

/** Who has write access, as the forge last said. */
export const people = sqliteTable(
  'people',
  { repoId: integer().notNull(), login: text().notNull(), canWrite: flag(), checkedAt: count() },
  (t) => [primaryKey({ columns: [t.repoId, t.login] })],
);

export const jobs = sqliteTable(
  'jobs',
  {
    id: integer().primaryKey({ autoIncrement: true }),
    scope: text().notNull(),
    repoId: integer().notNull(),
    kind: text().$type<JobKind>().notNull().default('stage'),
    /** Null for a kind that belongs to the repository. */
    issueId: integer(),
    stage: text().$type<AgentStage>().notNull(),
    harness: text().$type<HarnessName>().notNull(),
    urgency: count(),
    stageCap: count(),
    state: text().$type<JobState>().notNull(),
    /** Admitted under a config or a run that is over. The next reconcile withdraws it. */
    recalled: flag(),
    cancelled: flag(),
    spec: json<JobSpec>(),
    promptContext: json<PromptContext>(),
    preferredRunner: text(),

    token: text(),
    runnerId: text(),
    runnerName: text(),
    leasedUntil: count(),
    /** Leased by a runner with no free slot, so an idle one may take it over. */
    ahead: flag(),
    /** When it was last refused a slot. Worse jobs do not overtake one that is asking. */
    askedAt: count(),

    budgetUsd: real().notNull().default(0),
    tokenBudget: count(),
    cappedByDailyBudget: flag(),
    usd: real().notNull().default(0),
    tokens: count(),
    goal: json<GoalHandle>(),
    logged: count(),
    result: text().$type<NonNullable<JobView['result']>>(),
    record: json<HarnessRecord>(),
    startedAt: integer(),
    endedAt: integer(),
  },
  (t) => [
    uniqueIndex('jobs_one_per_issue')
      .on(t.issueId)
      .where(sql`ended_at IS NULL`),
    uniqueIndex('jobs_one_triage')
      .on(t.repoId)
      .where(sql`ended_at IS NULL AND issue_id IS NULL`),
    index('jobs_live')
      .on(t.state, t.urgency)
      .where(sql`ended_at IS NULL`),
    index('jobs_history').on(t.issueId, t.id),
  ],
);

/** A chunk's position is its job's id times this, plus its offset. As the key, it needs no index of its own. */
export const LOG_SPAN = 2 ** 30;
export const logs = sqliteTable('logs', { position: integer().primaryKey(), text: text().notNull() });

export const outbox = sqliteTable(
  'outbox',
  {
    id: integer().primaryKey({ autoIncrement: true }),
    issueId: integer().notNull(),
    /** Goes into the text that is posted, where a retry looks for it. */
    marker: text().notNull(),
    write: parsed(Write).notNull(),
    /** How often it has been leased. Past one, it may already have been done. */
    tries: count(),
    ...task(),
  },
  (t) => [index('outbox_issue').on(t.issueId)],
);

/** The audit log. Inserting here comes first in every change to an issue, and is what makes a stale change fail. */
export const events = sqliteTable(
  'events',
  {
    id: integer().primaryKey({ autoIncrement: true }),
    issueId: integer().notNull(),
    version: integer().notNull(),
    at: integer().notNull(),
    runId: text().notNull(),
    kind: text().notNull(),
    /** False for bookkeeping that changed nothing a person would see. */
    notable: flag(),
    state: text().$type<IssueState>().notNull(),
    stage: text().$type<Stage>(),
    decision: text(),
    reason: text().notNull(),
    /** Null where it is the same as `reason`. */
    plainReason: text(),
    harness: text().$type<HarnessName>(),
    model: text(),
    pr: integer(),
    prUrl: text(),
    ci: text(),
    durationMs: integer(),
  },
  (t) => [uniqueIndex('events_version').on(t.issueId, t.version)],
);

export const days = sqliteTable(
  'days',
  {
    scope: text().notNull(),
    /** `2027-01-02`, in UTC. */
    day: text().notNull(),
    usd: real().notNull().default(0),
    tokens: count(),
    /** How much of these two was drawn from the shared budget. */
    sharedUsd: real().notNull().default(0),
    sharedTokens: count(),
    costIsEstimate: flag(),
    costIsPartial: flag(),
    done: count(),
    backlog: count(),
    budgetHit: flag(),
  },
  (t) => [primaryKey({ columns: [t.scope, t.day] })],
);

export const tokens = sqliteTable('tokens', {
  name: text().primaryKey(),
  hash: text().notNull().unique(),
  createdAt: integer().notNull(),
});

export const runners = sqliteTable('runners', {
  id: text().primaryKey(),
  name: text().notNull(),
  info: json<RunnerInfo>().notNull(),
  seenAt: integer().notNull(),
});

export type HostRow = typeof hosts.$inferSelect;
export type ScopeRow = typeof scopes.$inferSelect;
export type ProjectRow = typeof projects.$inferSelect;
export type SourceRow = typeof sources.$inferSelect;
export type RepoRow = typeof repos.$inferSelect;
export type IssueRow = typeof issues.$inferSelect;
export type JobRow = typeof jobs.$inferSelect;
export type EventRow = typeof events.$inferSelect;
export type OutboxRow = typeof outbox.$inferSelect;
