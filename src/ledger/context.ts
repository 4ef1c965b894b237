// Loads an issue with everything that a decision about it needs.
import { eq, getTableColumns, type SQL, sql } from 'drizzle-orm';
import { type BlockerLink, cycleThrough } from '../backlog/cycles.ts';
import type { IssueAddress } from '../protocol/address.ts';
import { initialState } from '../workflow/decide.ts';
import type { IssueSnapshot } from '../workflow/events.ts';
import type { WorkflowState } from '../workflow/state.ts';
import { hasRecalledJob } from './conditions.ts';
import { each, fromJson, type Ledger } from './ledger.ts';
import {
  type HostRow,
  hosts,
  type IssueRow,
  issues,
  type ProjectRow,
  projects,
  type RepoRow,
  repos,
  type ScopeRow,
  scopes,
} from './schema.ts';

// D1 allows a result 100 columns, so those that only queries use are left out.
const {
  fingerprint,
  excerpt,
  workflowState,
  stage,
  needsApproval,
  keepsDrainAlive,
  openPull,
  head,
  admittedAt,
  dueAt,
  leasedAt,
  notBefore,
  failures,
  ...issueColumns
} = getTableColumns(issues);
const { id, listed, sourceId, forgeId, owner, name, defaultBranch, cloneUrl, failedInRow } = repos;
const repoColumns = { id, listed, sourceId, forgeId, owner, name, defaultBranch, cloneUrl, failedInRow };
export const ISSUE_COLUMNS = issueColumns;

type LoadedIssue = Pick<IssueRow, keyof typeof issueColumns>;

export interface RepoContext {
  host: HostRow;
  scope: ScopeRow;
  repo: Pick<RepoRow, keyof typeof repoColumns>;
  project: ProjectRow;
}

/** With the repository's whole row, which has its sync cursor. */
export type SyncContext = RepoContext & { repo: RepoRow };

export type Issue = LoadedIssue & { key: string; workflow: WorkflowState };

export interface IssueContext extends RepoContext {
  issue: Issue;
  ledgerId: string;
  /** The keys of the open issues that its text names as blockers. */
  openBlockers: string[];
  /** Its open blockers, theirs, and so on. */
  blockerLinks: BlockerLink[];
  hasDependencies: boolean;
  /** Open pull requests that say they close it. */
  closingPulls: number[];
  /** Its job belongs to a config or a run that is over. */
  recalled: boolean;
}

/** A cycle that lies beyond this many links is not found. */
const MOST_LINKS = 200;

const BLOCKER_KEY = sql`(SELECT key_prefix FROM projects own WHERE own.id = blocker.project_id) || blocker.number`;
const OPEN_BLOCKER = sql`CROSS JOIN issues blocker ON blocker.id = links.target AND blocker.open`;

const OPEN_BLOCKERS = sql`(SELECT json_group_array(${BLOCKER_KEY} ORDER BY blocker.number) FROM links ${OPEN_BLOCKER}
  WHERE links.source = issues.id AND links.kind = 'blocked-by')`;

/** An issue that blocks nothing is in no cycle, so most issues skip the search. */
const BLOCKER_LINKS = sql`iif(issues.unblocks = 0, '[]', (
  WITH RECURSIVE reached (source, target, key) AS (
    SELECT NULL, issues.id, NULL
    UNION SELECT links.source, links.target, ${BLOCKER_KEY}
      FROM reached CROSS JOIN links ON links.source = reached.target ${OPEN_BLOCKER} LIMIT ${sql.raw(String(MOST_LINKS))})
  SELECT json_group_array(json_object('source', source, 'target', target, 'targetKey', key)) FROM reached WHERE source))`;

export const fullName = (repo: Pick<RepoRow, 'owner' | 'name'>): string => `${repo.owner}/${repo.name}`;

export const keyOf = ({ keyPrefix }: ProjectRow, number: number): string => `${keyPrefix}${number}`;

export const baseOf = ({ scope, repo }: RepoContext): string => scope.settings.base_branch ?? repo.defaultBranch;

export const isNamed = (scope: ScopeRow, key: string): boolean => scope.only?.includes(key.toLowerCase()) ?? false;

export const issueOf = (row: LoadedIssue, project: ProjectRow): Issue => ({
  ...row,
  key: keyOf(project, row.number),
  workflow: row.workflow ?? initialState(row),
});

async function loadWhere({ db }: Ledger, where: SQL): Promise<IssueContext[]> {
  const rows = await db
    .select({
      issue: issueColumns,
      project: projects,
      repo: repoColumns,
      scope: scopes,
      host: hosts,
      ledgerId: sql<string>`(SELECT id FROM ledger)`,
      openBlockers: fromJson<string[]>(sql`${OPEN_BLOCKERS}`),
      blockerLinks: fromJson<BlockerLink[]>(sql`${BLOCKER_LINKS}`),
      closingPulls: fromJson<number[]>(sql`(SELECT json_group_array(pull) FROM closing_pulls
        WHERE closing_pulls.issue_id = issues.id AND closing_pulls.repo_id = issues.repo_id)`),
      hasDependencies: sql`EXISTS (SELECT 1 FROM links WHERE source = issues.id AND kind = 'depends-on')`.mapWith(
        Boolean,
      ),
      recalled: sql`${hasRecalledJob}`.mapWith(Boolean),
    })
    .from(issues)
    .innerJoin(projects, eq(projects.id, issues.projectId))
    .innerJoin(repos, eq(repos.id, issues.repoId))
    .innerJoin(scopes, eq(scopes.name, repos.scope))
    .innerJoin(hosts, eq(hosts.origin, repos.origin))
    .where(where);
  return rows.map((row) => ({ ...row, issue: issueOf(row.issue, row.project) }));
}

/** In the order of `ids`. */
export async function loadIssues(ledger: Ledger, ids: number[]): Promise<IssueContext[]> {
  const found = await loadWhere(ledger, sql`issues.id IN ${each(ids)}`);
  return found.toSorted((a, b) => ids.indexOf(a.issue.id) - ids.indexOf(b.issue.id));
}

export async function loadIssue(ledger: Ledger, id: number): Promise<IssueContext> {
  const [found] = await loadWhere(ledger, eq(issues.id, id));
  if (!found) throw new Error(`The ledger has no issue with id ${id}`);
  return found;
}

export async function reloadIssue(ledger: Ledger, context: IssueContext): Promise<void> {
  Object.assign(context, await loadIssue(ledger, context.issue.id));
}

/** Every issue that a person could mean by this id or address. One that is only the target of a link has no `url`. */
export function findIssues(ledger: Ledger, name: { id: number } | IssueAddress): Promise<IssueContext[]> {
  if ('id' in name) return loadWhere(ledger, sql`issues.id = ${name.id} AND issues.url != ''`);
  const onHost = name.origin ? sql`origin = ${name.origin}` : sql`1`;
  const inProject = name.repo ? sql`key_prefix = ${`${name.repo}#`} COLLATE NOCASE` : sql`1`;
  return loadWhere(
    ledger,
    sql`issues.number = ${name.number} AND issues.url != ''
      AND issues.project_id IN (SELECT id FROM projects WHERE ${onHost} AND ${inProject})`,
  );
}

export const loadUntriaged = (ledger: Ledger, projectId: number, numbers: number[]): Promise<IssueContext[]> =>
  loadWhere(
    ledger,
    sql`issues.project_id = ${projectId} AND issues.number IN ${each(numbers)} AND issues.excerpt IS NOT NULL`,
  );

export function loadRepos({ db }: Ledger, ids: number[]): Promise<SyncContext[]> {
  return (
    db
      .select({ repo: repos, project: projects, scope: scopes, host: hosts })
      // D1 bills rows read, of which a join has fewer than `IN`.
      .from(sql`json_each(${JSON.stringify(ids)})`)
      .crossJoin(repos)
      .innerJoin(projects, eq(projects.id, repos.projectId))
      .innerJoin(scopes, eq(scopes.name, repos.scope))
      .innerJoin(hosts, eq(hosts.origin, repos.origin))
      .where(sql`repos.id = json_each.value`)
  );
}

export function snapshotOf(context: IssueContext): IssueSnapshot {
  const { issue, scope, repo, openBlockers, blockerLinks } = context;
  const { key, open, lane, labels, skipReason, digest } = issue;
  return {
    key,
    open,
    lane,
    labels,
    skipReason,
    digest,
    openBlockers,
    named: isNamed(scope, key),
    cycle: cycleThrough(issue.id, blockerLinks),
    closesOnMerge: baseOf(context) === repo.defaultBranch,
  };
}
