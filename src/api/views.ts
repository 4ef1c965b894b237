// Rows as people read them.
import { eq, getTableColumns, type SQL, sql } from 'drizzle-orm';
import { explainRank } from '../backlog/rank.ts';
import { type Case, fullName } from '../ledger/cases.ts';
import { MOST_FAILED_IN_ROW } from '../ledger/conditions.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { events, issues, jobs, repos } from '../ledger/schema.ts';
import type { EventView, IssueView, JobView } from '../protocol/views.ts';

export function issueView({ issue, repo, scope }: Pick<Case, 'issue' | 'repo' | 'scope'>): IssueView {
  const { id, number, title, url, open, lane, tier, state, flow } = issue;
  const paused = repo.failedInRow >= MOST_FAILED_IN_ROW;
  const resume = `to go on: sluice resume ${scope.name}`;
  const delay = paused
    ? `Its repository is paused; ${resume}`
    : scope.stopped && !scope.attended && `Its scope is stopped; ${resume}`;
  return {
    id,
    scope: scope.name,
    repo: fullName(repo),
    number,
    title,
    clearedTitle: flow.title || null,
    url,
    open,
    lane,
    tier,
    state,
    stage: state === 'done' ? null : flow.stage,
    reason: [issue.reason, state === 'queued' && delay, issue.trouble?.message].filter(Boolean).join(' '),
    rank: explainRank(issue),
    needsApproval: (flow.needsApproval && state === 'surfaced') || flow.held?.approved === false,
    revision: flow.held?.result.change?.head ?? issue.digest,
    pr: flow.pull?.number ?? null,
    prUrl: flow.pull?.url ?? null,
    merged: flow.pull?.state === 'merged',
    costUsd: flow.totalUsd,
    changedAt: issue.changedAt ?? issue.updatedAt,
  };
}

const repoName = sql<string>`repos.owner || '/' || repos.name`;

export function jobViews({ db }: Ledger, where: SQL): Promise<(JobView & { scope: string })[]> {
  const { id, scope, issueId, stage, harness, state, startedAt, endedAt, result, tokens, record } = jobs;
  const own = { id, scope, issueId, stage, harness, state, startedAt, endedAt, result, tokens, record };
  return db
    .select({
      ...own,
      repo: repoName,
      number: issues.number,
      title: sql<string>`coalesce(issues.title, 'Triage')`,
      runner: jobs.runnerName,
      costUsd: jobs.usd,
    })
    .from(jobs)
    .innerJoin(repos, eq(repos.id, jobs.repoId))
    .leftJoin(issues, eq(issues.id, jobs.issueId))
    .where(where)
    .orderBy(sql`+jobs.id`);
}

export function eventViews({ db }: Ledger, where: SQL, limit: number): Promise<EventView[]> {
  const { version: _, notable: __, ...own } = getTableColumns(events);
  return db
    .select({
      ...own,
      repo: repoName,
      number: issues.number,
      title: issues.title,
      url: issues.url,
    })
    .from(events)
    .crossJoin(issues)
    .crossJoin(repos)
    .where(sql`issues.id = events.issue_id AND repos.id = issues.repo_id AND events.notable AND ${where}`)
    .orderBy(events.id)
    .limit(limit);
}

export const isRepo = (name: string): SQL => sql`lower(${repoName}) = lower(${name})`;

/** The repositories that a read is about. */
export const visibleRepos = (scope: string | undefined, repo?: string): SQL => sql`repos.listed
  AND ${scope ? sql`repos.scope = ${scope}` : sql`1`} AND ${repo ? isRepo(repo) : sql`1`}`;
