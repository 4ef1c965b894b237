// What a scope is doing, and what stands in its way.
import { type SQL, sql } from 'drizzle-orm';
import type { IssueState, Lane } from '../protocol/vocabulary.ts';
import { inOutage, queued, underLimit, underOpenPulls, workable } from './admission.ts';
import { type DailyBudgets, dailyBudgets, type Spending, spentToday } from './budgets.ts';
import { inRun, liveJob, onlineSince, reconcilable, repoName, repoPaused, sendable, stuck } from './conditions.ts';
import { able } from './leases.ts';
import { fromJson, type Ledger } from './ledger.ts';
import { RESOLVE_AGAIN, type ScopeRow, scopes } from './schema.ts';
import { unfinishedRepo } from './tasks.ts';

const its = sql`repos.scope = scopes.name`;
const itsIssues = sql`repos.id = issues.repo_id AND ${its}`;
const exists = (query: SQL): SQL<boolean> => sql`EXISTS (SELECT 1 FROM ${query})`.mapWith(Boolean);
const texts = (query: SQL): SQL<string[]> => fromJson(sql`(SELECT json_group_array(text) FROM (${query} LIMIT 10))`);
const repoNames = (where: SQL): SQL<string[]> =>
  texts(sql`SELECT ${repoName} AS text FROM repos WHERE ${its} AND ${where}`);
const hasQueued = sql`EXISTS (SELECT 1 FROM issues WHERE issues.repo_id = repos.id AND issues.open = 1 AND ${queued} AND NOT issues.begun)`;
const jobsIn = (states: string): SQL =>
  sql`jobs WHERE ${liveJob} AND jobs.state IN (${sql.raw(states)}) AND jobs.scope = scopes.name`;
const awaitsRunner = (which: SQL): SQL<boolean> =>
  exists(sql`${jobsIn("'ready', 'leased'")} AND ${which}
    AND (SELECT NOT ${repoPaused} FROM repos WHERE repos.id = jobs.repo_id)`);

/** As `Problem`s in JSON. The `|| ''` keeps each a text, which `json_group_array` would otherwise nest. */
const problem = (message: SQL): SQL => sql`json_object('kind', 'issue', 'message', ${message}) || '' AS text`;

const repoTroubles = sql`SELECT trouble AS text FROM sources WHERE sources.scope = scopes.name AND trouble IS NOT NULL
  UNION ALL SELECT trouble FROM repos WHERE ${its} AND listed AND trouble IS NOT NULL
  UNION ALL SELECT ${problem(sql`owner || '/' || name || ': triage failed: ' || triage_trouble`)}
    FROM repos WHERE ${its} AND listed AND triage_trouble IS NOT NULL`;

const issueTroubles = (now: number): SQL => sql`SELECT ${problem(sql`outbox.trouble ->> 'message'`)}
    FROM outbox CROSS JOIN issues CROSS JOIN repos
    WHERE outbox.trouble IS NOT NULL AND issues.id = outbox.issue_id AND ${itsIssues} AND repos.listed
  UNION ALL SELECT ${problem(sql`issues.trouble ->> 'message'`)} FROM issues INDEXED BY issues_due CROSS JOIN repos
    WHERE issues.due_at <= ${now} AND issues.trouble IS NOT NULL AND ${itsIssues} AND repos.listed
  UNION ALL SELECT DISTINCT ${problem(sql`'Runner ' || runner_name || ' has gone silent. Start it again, or another to take over.'`)}
    FROM ${jobsIn("'running', 'finishing'")} AND leased_until < ${now}
  UNION ALL SELECT DISTINCT ${problem(sql`'Runner ' || runners.name || ' has work to resume. Start it again, or use retry --fresh.'`)}
    FROM runners CROSS JOIN ${jobsIn("'ready'")} AND runners.id = jobs.preferred_runner AND seen_at <= ${onlineSince(now)}`;

export interface Activity {
  repos: number;
  syncing: boolean;
  /** Issues that are due, or in a wait that ends by itself. */
  reconciling: boolean;
  writing: boolean;
  /** Jobs that have not started: those with an agent, and those that only push, which need no budget. */
  awaitingAgent: boolean;
  awaitingPush: boolean;
  /** The harnesses of ready jobs that no runner online can take. */
  unserved: string[];
  /** Repositories, by name. */
  atLimit: string[];
  atOpenPulls: string[];
  inOutage: string[];
  paused: string[];
  /** Problems, as JSON. */
  troubles: string[];
}

export interface ScopeReading {
  scope: ScopeRow;
  activity: Activity;
  spent: Spending;
  budgets: DailyBudgets;
  lastEvent: number;
}

export interface Tally {
  scope: string;
  lane: Lane;
  state: IssueState;
  open: number;
  issues: number;
}

const LAST_EVENT = sql<number>`(SELECT coalesce(max(id), 0) FROM events)`;

export const readLastEvent = async ({ db }: Ledger): Promise<number> =>
  (await db.get<{ last: number }>(sql`SELECT ${LAST_EVENT} AS last`)).last;

export const readTallies = ({ db }: Ledger): Promise<Tally[]> =>
  db.all<Tally>(sql`SELECT scope, lane, state, open, sum(issues) AS issues
    FROM repos CROSS JOIN tallies ON tallies.repo_id = repos.id WHERE repos.listed GROUP BY scope, lane, state, open`);

/** With no `name`, every active scope. */
export function readActivity({ db }: Ledger, name: string | undefined, now: number): Promise<ScopeReading[]> {
  return db
    .select({
      scope: scopes,
      activity: activityColumns(now),
      spent: spentToday(now),
      budgets: dailyBudgets(now),
      lastEvent: LAST_EVENT,
    })
    .from(scopes)
    .where(sql`scopes.active AND ${name ? sql`scopes.name = ${name}` : sql`1`}`)
    .orderBy(scopes.name);
}

function activityColumns(now: number): { [Key in keyof Activity]: SQL<Activity[Key]> } {
  return {
    repos: sql<number>`(SELECT count(*) FROM repos WHERE ${its} AND repos.listed)`,
    syncing: sql`((scopes.polled_through IS NOT NULL AND NOT scopes.stopped)
      OR ${exists(sql`repos WHERE ${its} AND ${unfinishedRepo} AND NOT ${stuck('repos')}`)}
      OR ${exists(sql`sources WHERE due_at <= ${RESOLVE_AGAIN} AND sources.scope = scopes.name AND NOT scopes.stopped AND NOT ${stuck('sources')}`)})`.mapWith(
      Boolean,
    ),
    reconciling:
      sql`(${exists(sql`issues INDEXED BY issues_due CROSS JOIN repos WHERE issues.due_at <= 0 AND ${itsIssues}
        AND ${reconcilable(sql`1`)} AND NOT ${stuck('issues')}`)}
      OR (NOT scopes.stopped AND NOT scopes.dry_run AND ${exists(sql`issues INDEXED BY issues_keeping_drain_alive CROSS JOIN repos
        WHERE issues.keeps_drain_alive = 1 AND NOT issues.has_job AND ${itsIssues} AND repos.listed AND ${inRun} AND NOT ${stuck('issues')}`)}))`.mapWith(
        Boolean,
      ),
    writing:
      exists(sql`outbox CROSS JOIN issues CROSS JOIN repos WHERE issues.id = outbox.issue_id AND ${itsIssues} AND ${sendable}
      AND NOT EXISTS (SELECT 1 FROM outbox first WHERE first.issue_id = issues.id AND first.trouble ->> 'kind' = 'setup')`),
    awaitingAgent: awaitsRunner(sql`jobs.kind != 'publish'`),
    awaitingPush: awaitsRunner(sql`jobs.kind = 'publish'`),
    unserved: texts(sql`SELECT DISTINCT jobs.harness AS text FROM ${jobsIn("'ready'")} AND NOT EXISTS (
      SELECT 1 FROM runners CROSS JOIN repos WHERE repos.id = jobs.repo_id AND runners.seen_at > ${onlineSince(now)} AND ${able(sql`runners.info`)})`),
    atLimit: repoNames(sql`scopes.start_limit IS NOT NULL AND ${workable} AND ${hasQueued} AND ${underLimit} <= 0`),
    atOpenPulls: repoNames(sql`${workable} AND ${underOpenPulls} <= 0 AND ${hasQueued}`),
    inOutage: repoNames(sql`${workable} AND ${inOutage} >= scopes.max_parallel AND ${hasQueued}`),
    paused: repoNames(sql`repos.listed AND ${repoPaused}`),
    troubles: texts(sql`SELECT * FROM (${repoTroubles} LIMIT 10) UNION ALL SELECT * FROM (${issueTroubles(now)})`),
  };
}
