// Times are milliseconds since the epoch. Triggers (migrations/0001) keep `tallies` and follow `links`.
// oxlint-disable explicit-function-return-type -- drizzle infers each table's type from its column builders.
import { desc, sql } from 'drizzle-orm';
import { customType, index, integer, primaryKey, real, sqliteTable, text, uniqueIndex } from 'drizzle-orm/sqlite-core';
import type * as z from 'zod';
import { NEW_WORK, UNSCORED } from '../backlog/rank.ts';
import type { Advert, Brief, GoalHandle, JobSpec } from '../protocol/job.ts';
import type { HarnessRecord } from '../protocol/result.ts';
import { ScopeSettings } from '../protocol/settings.ts';
import type { JobState, JobView, Problem } from '../protocol/views.ts';
import type { AgentStage, ForgeKind, HarnessName, IssueState, Lane, Stage, Tier } from '../protocol/vocabulary.ts';
import { Flow } from '../workflow/flow.ts';
import { Write } from '../workflow/writes.ts';

/** JSON that is checked, and given its newer defaults, as it is read. */
const parsed = <Data>(schema: z.ZodType<Data>) =>
  customType<{ data: Data; driverData: string }>({
    dataType: () => 'text',
    toDriver: (value) => JSON.stringify(value),
    fromDriver: (value) => schema.parse(JSON.parse(value)),
  })();
const json = <Data>() => text({ mode: 'json' }).$type<Data>();
const flag = () => integer({ mode: 'boolean' }).notNull().default(false);
const count = () => integer().notNull().default(0);

/** A row that one invocation at a time works on, and that backs off when that fails. */
const chore = () => ({ leasedAt: count(), notBefore: count(), failures: count(), trouble: json<Problem>() });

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

export const scopes = sqliteTable('scopes', {
  name: text().primaryKey(),
  active: flag(),
  stopped: flag(),
  /** Its repositories are in `sources`. */
  settings: parsed(ScopeSettings.omit({ repos: true })).notNull(),
  maxParallel: count(),
  everyMs: count(),
  trustedOwners: json<Record<string, string[]>>().notNull(),
  trustedUsers: json<string[]>().notNull(),
  appliedAt: count(),
  /** Set by `drain` or `run`, along with the next four. */
  attended: flag(),
  startLimit: integer(),
  force: flag(),
  dryRun: flag(),
  /** Lower-case `owner/name#12`. */
  only: json<string[]>(),
  runId: text().notNull(),
  runStartedAt: count(),
  runCompletedAt: integer(),
  /** Refreshes since the config was applied. */
  cycle: count(),
  /** The last repository that this refresh has polled. One that has not changed then costs no write of its own. */
  polledThrough: integer(),
  refreshAt: count(),
});

/** Admission waits for an unresolved source, and not for one that is only in doubt. */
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
    ...chore(),
  },
  (t) => [uniqueIndex('sources_address').on(t.scope, t.origin, t.owner, t.name), index('sources_due').on(t.dueAt)],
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
    /** False once the config, or the forge, has dropped it. Its history stays. */
    listed: flag(),
    resolvedAt: count(),
    owner: text().notNull(),
    name: text().notNull(),
    defaultBranch: text().notNull(),
    cloneUrl: text().notNull(),
    /** Under the current config. */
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
    ...chore(),
  },
  (t) => [
    uniqueIndex('repos_identity').on(t.origin, t.forgeId),
    index('repos_scope').on(t.scope),
    index('repos_unfinished')
      .on(t.scope)
      .where(sql`read = 0 OR pass IS NOT NULL OR failures > 0`),
  ],
);

/** The numbers on each page of a rescan, which spares it a write per issue. */
export const sightings = sqliteTable(
  'sightings',
  { repoId: integer().notNull(), numbers: json<number[]>().notNull() },
  (t) => [index('sightings_repo').on(t.repoId)],
);

export const issues = sqliteTable(
  'issues',
  {
    id: integer().primaryKey(),
    repoId: integer().notNull(),
    number: integer().notNull(),

    // The forge's side, written by sync.
    fingerprint: text().notNull(),
    open: flag(),
    title: text().notNull(),
    url: text().notNull(),
    labels: json<string[]>().notNull(),
    comments: count(),
    digest: text().notNull(),
    sightedAt: count(),
    createdAt: count(),
    updatedAt: count(),
    lane: text().$type<Lane>().notNull(),
    tier: text().$type<Tier>(),
    aside: text(),
    /** The start of its body, only while it awaits triage. */
    excerpt: text(),
    score: integer().notNull().default(UNSCORED),
    unblocks: count(),
    /** Changes that the workflow has not yet seen. */
    dirty: count(),
    /** The forge may have more to say about it than the issue list does. */
    stale: flag(),

    // The workflow's side. Version 0 has never entered it, and sync keeps its state.
    version: count(),
    flow: parsed(Flow)
      .notNull()
      .default(sql`'{}'`),
    state: text().$type<IssueState>().notNull(),
    reason: text().notNull(),
    changedAt: integer(),
    reservationComment: integer(),
    // Copies from the flow, for indexes.
    hasJob: flag(),
    begun: flag(),
    moving: flag(),
    takesPullSlot: flag(),
    admittedAt: integer(),
    wakeAt: integer(),

    urgency: integer()
      .notNull()
      .generatedAlwaysAs(sql.raw(`iif(begun, 0, ${NEW_WORK}) + coalesce(cast(substr(tier, 2) AS integer), 5)`)),
    dueAt: integer().generatedAlwaysAs(sql`iif(dirty > 0, 0, wake_at)`),
    ...chore(),
  },
  (t) => {
    const rank = [t.urgency, desc(sql`score`), desc(sql`unblocks`), t.createdAt, t.number] as const;
    return [
      uniqueIndex('issues_identity').on(t.repoId, t.number),
      index('issues_by_lane')
        .on(t.repoId, t.lane, ...rank)
        .where(sql`open = 1`),
      index('issues_by_state')
        .on(t.repoId, t.state, ...rank)
        .where(sql`open = 1`),
      index('issues_due')
        .on(t.dueAt)
        .where(sql`due_at IS NOT NULL`),
      index('issues_moving')
        .on(t.repoId)
        .where(sql`moving = 1`),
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

/** `source` is blocked by (in its text), depends on (on the forge), or as a pull request closes, `target`. */
export const links = sqliteTable(
  'links',
  {
    repoId: integer().notNull(),
    source: integer().notNull(),
    kind: text().$type<'blocked-by' | 'depends-on' | 'closes'>().notNull(),
    target: integer().notNull(),
  },
  (t) => [
    primaryKey({ columns: [t.repoId, t.source, t.kind, t.target] }),
    index('links_target').on(t.repoId, t.target),
  ],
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
    /** Null for triage. */
    issueId: integer(),
    stage: text().$type<AgentStage>().notNull(),
    harness: text().$type<HarnessName>().notNull(),
    urgency: count(),
    stageCap: count(),
    state: text().$type<JobState>().notNull(),
    /** Admitted under a config or a run that is over. Dispatch sends it back. */
    recalled: flag(),
    cancelled: flag(),
    spec: json<JobSpec>(),
    brief: json<Brief>(),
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
    rationed: flag(),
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
    ...chore(),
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
  advert: json<Advert>().notNull(),
  seenAt: integer().notNull(),
});

export type HostRow = typeof hosts.$inferSelect;
export type ScopeRow = typeof scopes.$inferSelect;
export type SourceRow = typeof sources.$inferSelect;
export type RepoRow = typeof repos.$inferSelect;
export type IssueRow = typeof issues.$inferSelect;
export type JobRow = typeof jobs.$inferSelect;
export type OutboxRow = typeof outbox.$inferSelect;
