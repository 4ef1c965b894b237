// An issue with everything that a decision about it needs.
import { eq, type SQL, sql } from 'drizzle-orm';
import type { Facts } from '../workflow/events.ts';
import { hasRecalledJob } from './conditions.ts';
import { each, type Ledger } from './ledger.ts';
import { type HostRow, hosts, type IssueRow, issues, type RepoRow, repos, type ScopeRow, scopes } from './schema.ts';

export interface Site {
  host: HostRow;
  scope: ScopeRow;
  repo: RepoRow;
}

export interface Case extends Site {
  issue: IssueRow;
  ledgerId: string;
  openBlockers: number[];
  /** Open pull requests that say they close it. */
  closers: number[];
  /** Its job belongs to a config or a run that is over. */
  recalled: boolean;
}

export const fullName = (repo: Pick<RepoRow, 'owner' | 'name'>): string => `${repo.owner}/${repo.name}`;

export const isNamed = ({ scope, repo }: Site, number: number): boolean =>
  scope.only?.includes(`${fullName(repo)}#${number}`.toLowerCase()) ?? false;

const numbers = (query: SQL): SQL<number[]> => query.mapWith((text: string) => JSON.parse(text) as number[]);

export async function loadCases({ db }: Ledger, where: SQL): Promise<Case[]> {
  const cases = await db
    .select({
      issue: issues,
      repo: repos,
      scope: scopes,
      host: hosts,
      ledgerId: sql<string>`(SELECT id FROM ledger)`,
      openBlockers: numbers(sql`(SELECT json_group_array(target) FROM links
        JOIN issues blocker ON blocker.repo_id = links.repo_id AND blocker.number = links.target AND blocker.open
        WHERE links.repo_id = issues.repo_id AND links.source = issues.number AND links.kind = 'blocked-by')`),
      closers: numbers(sql`(SELECT json_group_array(source) FROM links INDEXED BY links_target
        WHERE links.repo_id = issues.repo_id AND links.target = issues.number AND links.kind = 'closes')`),
      recalled: sql`${hasRecalledJob}`.mapWith(Boolean),
    })
    .from(issues)
    .innerJoin(repos, eq(repos.id, issues.repoId))
    .innerJoin(scopes, eq(scopes.name, repos.scope))
    .innerJoin(hosts, eq(hosts.origin, repos.origin))
    .where(where);
  for (const { issue } of cases) Object.assign(issue.flow, { state: issue.state, reason: issue.reason });
  return cases;
}

export async function loadCase(ledger: Ledger, id: number): Promise<Case> {
  const [found] = await loadCases(ledger, eq(issues.id, id));
  if (!found) throw new Error(`The ledger has no issue with id ${id}`);
  return found;
}

export function loadSites({ db }: Ledger, ids: number[]): Promise<Site[]> {
  return db
    .select({ repo: repos, scope: scopes, host: hosts })
    .from(repos)
    .innerJoin(scopes, eq(scopes.name, repos.scope))
    .innerJoin(hosts, eq(hosts.origin, repos.origin))
    .where(sql`repos.id IN ${each(ids)}`);
}

export function factsOf(subject: Case): Facts {
  const { number, title, open, lane, labels, aside, digest } = subject.issue;
  const ref = `${fullName(subject.repo)}#${number}`;
  const named = isNamed(subject, number);
  return { ref, number, title, open, lane, labels, aside, digest, named, openBlockers: subject.openBlockers };
}
