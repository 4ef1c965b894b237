import { type SQL, sql } from 'drizzle-orm';
import { apply } from '../drain/apply.ts';
import type { Invocation } from '../drain/invocation.ts';
import { type Case, factsOf, loadCases } from '../ledger/cases.ts';
import { liveJob } from '../ledger/conditions.ts';
import { each } from '../ledger/ledger.ts';
import { ranked } from '../ledger/ranking.ts';
import { parseIssueAddress } from '../protocol/address.ts';
import type { Input, Output } from '../protocol/endpoints.ts';
import { Refusal } from '../protocol/refusal.ts';
import { Lane } from '../protocol/vocabulary.ts';
import type { Event } from '../workflow/events.ts';
import type { Handlers } from './handler.ts';
import { requireScope } from './scopes.ts';
import { isRepo, issueView, visibleRepos } from './views.ts';

export const issueHandlers: Handlers<'issues' | 'retry' | 'cancel' | 'approve'> = {
  async issues(run, query) {
    if (query.scope) await requireScope(run, query.scope);
    const ids = await listIds(run, query);
    const page = ids.slice(0, query.limit);
    const cases = new Map(
      (await loadCases(run.ledger, sql`issues.id IN ${each(page)}`)).map((found) => [found.issue.id, found]),
    );
    return { issues: page.flatMap((id) => cases.get(id) ?? []).map(issueView), more: ids.length > page.length };
  },

  retry: (run, { issues, guidance, fresh }) =>
    act(run, issues, { kind: 'retry', guidance: guidance?.trim() || null, fresh }),
  cancel: (run, { issues }) => act(run, issues, { kind: 'cancel' }),
  approve: (run, { issues, revision }) => act(run, issues, { kind: 'approve' }, revision),
};

/** The page's ids in order, and one more if there is another page. */
async function listIds({ ledger }: Invocation, query: Input<'issues'>): Promise<number[]> {
  const { lane, state, offset } = query;
  const limit = query.limit + 1;
  const repos = visibleRepos(query.scope, query.repo);
  const filter = sql`${lane ? sql`issues.lane = ${lane}` : sql`1`} AND ${state ? sql`issues.state = ${state}` : sql`1`}`;
  const ids = async (select: SQL): Promise<number[]> =>
    (await ledger.db.all<{ id: number }>(select)).map(({ id }) => id);
  const inRank = (issues: SQL, skip: number, take: number): Promise<number[]> =>
    ids(ranked({ repos, issues, limit: skip + take, skip }));

  const inRepos = sql`CROSS JOIN repos ON repos.id = issues.repo_id WHERE ${repos} AND ${filter}`;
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
  const sizes = await ledger.db.all<{ lane: Lane; size: number }>(sql`SELECT lane, sum(issues) AS size
    FROM repos CROSS JOIN tallies ON tallies.repo_id = repos.id WHERE ${repos} AND tallies.open GROUP BY lane`);
  const found: number[] = [];
  let skip = offset;
  for (const each of Lane.options) {
    const size = sizes.find((row) => row.lane === each)?.size ?? 0;
    if (skip < size && found.length < limit)
      found.push(...(await inRank(sql`issues.lane = ${each}`, skip, limit - found.length)));
    skip = Math.max(skip - size, 0);
  }
  return found;
}

export async function findIssue({ ledger }: Invocation, name: string): Promise<Case> {
  const id = /^id:(\d+)$/.exec(name)?.[1];
  const address = parseIssueAddress(name);
  if (!id && !address)
    throw new Refusal('invalid', `${JSON.stringify(name)} is not an issue. Write 12, owner/name#12 or its address.`);
  const onHost = address?.origin ? sql`repos.origin = ${address.origin}` : sql`1`;
  const named = sql`issues.number = ${address?.number} AND issues.repo_id IN
    (SELECT id FROM repos WHERE ${onHost} AND ${address?.repo ? isRepo(address.repo) : sql`1`})`;
  const all = await loadCases(ledger, id ? sql`issues.id = ${Number(id)}` : named);
  const [found, other] = all.some(({ repo }) => repo.listed) ? all.filter(({ repo }) => repo.listed) : all;
  if (!found)
    throw new Refusal(
      'not-found',
      `The ledger has no issue ${name}. It learns of open issues when their scope is refreshed.`,
    );
  if (other)
    throw new Refusal('invalid', `${name} could be ${factsOf(found).ref} or ${factsOf(other).ref}. Say which.`);
  return found;
}

async function act(run: Invocation, names: string[], event: Event, revision?: string): Promise<Output<'retry'>> {
  // Every name is checked before any issue changes.
  const cases = await Promise.all(names.map((name) => findIssue(run, name)));
  const moved = cases.find((subject) => revision !== undefined && issueView(subject).revision !== revision);
  if (moved) throw new Refusal('conflict', `${factsOf(moved).ref} has changed since you read it. Read it again.`);
  const issues = [];
  for (const subject of cases) {
    const changed = await apply(run, subject, event);
    issues.push({ ...issueView(subject), changed });
  }
  return { issues };
}
