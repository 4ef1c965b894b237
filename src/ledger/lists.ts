// The lists that people read: issues, jobs, events and runners.
import { count, eq, getTableColumns, type SQL, sql } from 'drizzle-orm';
import type { Input } from '../protocol/endpoints.ts';
import type { EventView, JobView, RunnerView } from '../protocol/views.ts';
import { Lane } from '../protocol/vocabulary.ts';
import { issueKey, liveJob, onlineSince, repoName } from './conditions.ts';
import { ISSUE_COLUMNS, type IssueContext, issueOf } from './context.ts';
import { each, type Ledger } from './ledger.ts';
import { ranked } from './ranking.ts';
import { events, issues, jobs, projects, repos, runners, scopes } from './schema.ts';

const HISTORY_EVENTS = 1000;
const startedJob = sql`${liveJob} AND jobs.state IN ('running', 'finishing')`;

export interface ListedIssue extends Pick<IssueContext, 'issue'> {
  repo: Pick<IssueContext['repo'], 'owner' | 'name' | 'failedInRow'>;
  scope: Pick<IssueContext['scope'], 'name' | 'stopped' | 'foreground'>;
}

export async function listIssues(
  ledger: Ledger,
  query: Input<'issues'>,
): Promise<{ page: ListedIssue[]; more: boolean }> {
  const ids = await listIds(ledger, query);
  const onPage = ids.slice(0, query.limit);
  const rows = await ledger.db
    .select({
      issue: ISSUE_COLUMNS,
      project: projects,
      repo: { owner: repos.owner, name: repos.name, failedInRow: repos.failedInRow },
      scope: { name: scopes.name, stopped: scopes.stopped, foreground: scopes.foreground },
    })
    .from(issues)
    .innerJoin(projects, eq(projects.id, issues.projectId))
    .innerJoin(repos, eq(repos.id, issues.repoId))
    .innerJoin(scopes, eq(scopes.name, repos.scope))
    .where(sql`issues.id IN ${each(onPage)}`);
  const byId = new Map(rows.map((row) => [row.issue.id, { ...row, issue: issueOf(row.issue, row.project) }]));
  return { page: onPage.flatMap((id) => byId.get(id) ?? []), more: ids.length > onPage.length };
}

/** The page's ids in order, and one more if there is another page. */
async function listIds({ db }: Ledger, query: Input<'issues'>): Promise<number[]> {
  const { scope, repo, lane, state, offset } = query;
  const limit = query.limit + 1;
  const visible = sql`repos.listed AND ${scope ? sql`repos.scope = ${scope}` : sql`1`}
    AND ${repo ? sql`lower(${repoName}) = lower(${repo})` : sql`1`}`;
  const filter = sql`${lane ? sql`issues.lane = ${lane}` : sql`1`} AND ${state ? sql`issues.state = ${state}` : sql`1`}`;
  const ids = async (select: SQL): Promise<number[]> => (await db.all<{ id: number }>(select)).map(({ id }) => id);
  const inRank = (which: SQL, skip: number, take: number): Promise<number[]> =>
    ids(ranked({ repos: visible, issues: which, limit: skip + take, skip }));

  const inRepos = sql`CROSS JOIN repos ON repos.id = issues.repo_id WHERE ${visible} AND ${filter}`;
  const paged = sql`LIMIT ${limit} OFFSET ${offset}`;
  if (query.ready)
    return ids(sql`SELECT issues.id FROM jobs CROSS JOIN issues ON issues.id = jobs.issue_id ${inRepos}
      AND ${liveJob} AND jobs.state IN ('ready', 'leased') ORDER BY jobs.urgency, jobs.id ${paged}`);
  if (query.order === 'recent')
    return ids(
      sql`SELECT issues.id FROM issues ${inRepos} AND changed_at IS NOT NULL ORDER BY changed_at DESC ${paged}`,
    );
  if (lane || state) return inRank(filter, offset, limit);

  // Lane by lane. The tallies say which lanes the page falls in.
  const sizes = await db.all<{ lane: Lane; size: number }>(sql`SELECT lane, sum(issues) AS size
    FROM repos CROSS JOIN tallies ON tallies.repo_id = repos.id WHERE ${visible} AND tallies.open GROUP BY lane`);
  const found: number[] = [];
  let skip = offset;
  for (const next of Lane.options) {
    const size = sizes.find((row) => row.lane === next)?.size ?? 0;
    if (skip < size && found.length < limit)
      found.push(...(await inRank(sql`issues.lane = ${next}`, skip, limit - found.length)));
    skip = Math.max(skip - size, 0);
  }
  return found;
}

function listJobs({ db }: Ledger, where: SQL): Promise<(JobView & { scope: string })[]> {
  const { id, kind, scope, issueId, stage, harness, state, startedAt, endedAt, result, tokens, record } = jobs;
  return (
    db
      .select({
        id,
        kind,
        scope,
        issueId,
        stage,
        harness,
        state,
        startedAt,
        endedAt,
        result,
        tokens,
        record,
        key: issueKey,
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
      // The plus keeps SQLite from scanning all jobs in the order of their ids.
      .orderBy(sql`+jobs.id`)
  );
}

export const listStartedJobs = (ledger: Ledger): Promise<(JobView & { scope: string })[]> =>
  listJobs(ledger, startedJob);

export const listJobsOf = (ledger: Ledger, issue: number): Promise<JobView[]> =>
  listJobs(ledger, sql`jobs.issue_id = ${issue} AND jobs.result IS NOT 'withdrawn'`);

function eventsWhere({ db }: Ledger, where: SQL, limit: number): Promise<EventView[]> {
  const { version: _, notable: __, ...own } = getTableColumns(events);
  return db
    .select({
      ...own,
      plainReason: sql<string>`coalesce(events.plain_reason, events.reason)`,
      key: issueKey,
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

export const listEventsOf = (ledger: Ledger, issue: number): Promise<EventView[]> =>
  eventsWhere(ledger, sql`events.issue_id = ${issue}`, HISTORY_EVENTS);

export function listEvents(ledger: Ledger, { scope, after, exits, limit }: Input<'events'>): Promise<EventView[]> {
  const where = sql`events.id > ${after} AND ${scope ? sql`repos.scope = ${scope}` : sql`1`}
    AND ${exits ? sql`events.decision IS NOT NULL` : sql`1`}`;
  return eventsWhere(ledger, where, limit);
}

export async function listRunners({ db }: Ledger, now: number): Promise<RunnerView[]> {
  const all = await db.select().from(runners).orderBy(runners.name);
  const load = await db
    .select({ runner: jobs.runnerId, jobs: count() })
    .from(jobs)
    .where(startedJob)
    .groupBy(jobs.runnerId);
  return all.map(({ id, name, info, seenAt }) => ({
    ...info,
    name,
    seenAt,
    online: seenAt > onlineSince(now),
    jobs: load.find(({ runner }) => runner === id)?.jobs ?? 0,
  }));
}
