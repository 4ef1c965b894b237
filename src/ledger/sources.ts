// The entries of scopes' `repos`, and the repositories that they resolve to.
import { eq, type SQL, sql } from 'drizzle-orm';
import { keyPrefixOf } from '../protocol/keys.ts';
import type { ForgeKind } from '../protocol/vocabulary.ts';
import { recallJobs } from './admission.ts';
import { each, type Ledger, type Statement } from './ledger.ts';
import { type HostRow, hosts, type RepoRow, RESOLVE_AGAIN, scopes, type SourceRow, sources } from './schema.ts';
import { UNTROUBLED } from './tasks.ts';

type Resolved = Pick<RepoRow, 'id' | 'owner' | 'name' | 'defaultBranch'>;

export function loadSourceSettings(
  { db }: Ledger,
  ids: number[],
): Promise<{ id: number; host: HostRow; owners: Record<string, string[]> }[]> {
  return db
    .select({ id: sources.id, host: hosts, owners: scopes.trustedOwners })
    .from(sources)
    .innerJoin(scopes, eq(scopes.name, sources.scope))
    .innerJoin(hosts, eq(hosts.origin, sources.origin))
    .where(sql`sources.id IN ${each(ids)}`);
}

/** A repository that is named outright belongs to that scope, whichever wildcards also match it. */
export function listRepos(source: SourceRow, repositories: Resolved[], now: number): Statement[] {
  const rows = repositories.map((each) => ({
    ...each,
    keyPrefix: keyPrefixOf(each),
    // The token goes where git goes, so the address is built from the configured host and not taken from the forge.
    cloneUrl: `${source.origin}/${each.owner}/${each.name}.git`,
  }));
  const found = sql`json_each(${JSON.stringify(rows)}) WHERE EXISTS (SELECT 1 FROM sources WHERE id = ${source.id})`;
  const externalId = sql`cast(value ->> 'id' AS text)`;
  return [
    sql`INSERT INTO projects (origin, external_id, key_prefix) SELECT ${source.origin}, ${externalId}, value ->> 'keyPrefix' FROM ${found}
      ON CONFLICT DO UPDATE SET key_prefix = excluded.key_prefix WHERE key_prefix != excluded.key_prefix`,
    sql`INSERT INTO repos (origin, forge_id, project_id, scope, source_id, listed, resolved_at, owner, name, default_branch, clone_url)
      SELECT ${source.origin}, value ->> 'id', (SELECT id FROM projects WHERE origin = ${source.origin} AND external_id = ${externalId}),
        ${source.scope}, ${source.id}, 1, ${now}, value ->> 'owner', value ->> 'name', value ->> 'defaultBranch', value ->> 'cloneUrl'
      FROM ${found}
      ON CONFLICT (origin, forge_id) DO UPDATE SET
        read = read AND listed AND scope = excluded.scope,
        not_before = iif(clone_url = excluded.clone_url, not_before, 0),
        rescan_at = iif(clone_url = excluded.clone_url, rescan_at, 0),
        scope = excluded.scope, source_id = excluded.source_id, listed = 1, resolved_at = excluded.resolved_at,
        owner = excluded.owner, name = excluded.name, default_branch = excluded.default_branch, clone_url = excluded.clone_url
      WHERE NOT listed OR source_id = excluded.source_id OR ${source.name} != '*'`,
  ];
}

/** Drops the source's repositories that have not been seen since `resolvedBefore`. Their history stays. */
export function unlistRepos(source: number, resolvedBefore: number, now: number): Statement[] {
  const dropped = sql`SELECT id FROM repos WHERE listed AND source_id = ${source} AND resolved_at < ${resolvedBefore}`;
  return [
    ...recallJobs(sql`jobs.repo_id IN (${dropped})`, now),
    sql`UPDATE repos SET listed = 0 WHERE id IN (${dropped})`,
  ];
}

export const saveSource = ({ db }: Ledger, id: number, progress: Partial<SourceRow>): Statement =>
  db
    .update(sources)
    .set({ ...UNTROUBLED, ...progress })
    .where(eq(sources.id, id));

export const resolveAgain = (source: number): Statement =>
  sql`UPDATE sources SET due_at = min(due_at, ${RESOLVE_AGAIN}) WHERE id = ${source}`;

/** With no `source`, those that could match a repository that the ledger does not have. */
export function resolveNow(source: number | undefined): Statement {
  const which: SQL = source === undefined ? sql`(name = '*' OR failures > 0)` : sql`id = ${source}`;
  return sql`UPDATE sources SET due_at = min(due_at, ${RESOLVE_AGAIN}), not_before = 0 WHERE ${which}`;
}

/** A forge may call itself by another address than the config does, so `origin` only decides between equal ids. */
export async function findRepo(
  { db }: Ledger,
  kind: ForgeKind,
  { id, origin }: { id: number; origin: string },
): Promise<{ id: number; sourceId: number } | undefined> {
  const [repo] = await db.all<{ id: number; sourceId: number }>(sql`SELECT repos.id, source_id AS sourceId FROM hosts
    CROSS JOIN repos ON repos.origin = hosts.origin AND repos.forge_id = ${id} AND repos.listed
    CROSS JOIN scopes ON scopes.name = repos.scope AND NOT scopes.stopped
    WHERE hosts.forge = ${kind} AND hosts.active ORDER BY repos.origin = ${origin} DESC LIMIT 1`);
  return repo;
}
