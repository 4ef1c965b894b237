// Resolves the entries of a scope's `repos` to repositories, and notices renames, transfers and archiving.
import { eq, type SQL, sql } from 'drizzle-orm';
import { ForgeError } from '../forge/error.ts';
import type { Repository } from '../forge/forge.ts';
import { recallJobs } from '../ledger/admission.ts';
import { leaseSources, UNTROUBLED } from '../ledger/chores.ts';
import { each } from '../ledger/ledger.ts';
import { type HostRow, hosts, scopes, type SourceRow, sources } from '../ledger/schema.ts';
import { formatRepoAddress } from '../protocol/address.ts';
import { DAY, HOUR } from '../protocol/duration.ts';
import { sameName } from '../protocol/text.ts';
import type { Invocation } from './invocation.ts';
import { isFault, isPermanent, setBack } from './setbacks.ts';

export async function resolveSources(run: Invocation): Promise<void> {
  const leased = await leaseSources(run.ledger, run.clock);
  const settings = await run.ledger.db
    .select({ id: sources.id, host: hosts, owners: scopes.trustedOwners })
    .from(sources)
    .innerJoin(scopes, eq(scopes.name, sources.scope))
    .innerJoin(hosts, eq(hosts.origin, sources.origin))
    .where(sql`sources.id IN ${each(leased.map(({ id }) => id))}`);

  await Promise.all(
    leased.map(async (source) => {
      const { host, owners } = settings.find(({ id }) => id === source.id) ?? {};
      if (!host) return;
      try {
        await resolve(run, source, host, owners?.[host.origin] ?? []);
      } catch (error) {
        const also = isPermanent(error) ? unlist(sql`source_id = ${source.id}`, run.now) : [];
        const known = isFault(error, 'not-found') ? new ForgeError('not-found', unseen(host)) : error;
        await setBack(run, { table: 'sources', id: source.id, host, about: formatRepoAddress(source) }, known, also);
      }
      run.pending.scopes.add(source.scope);
    }),
  );
}

const unseen = (host: HostRow): string => `there is no such repository, or ${host.login} cannot see it.`;

async function resolve(run: Invocation, source: SourceRow, host: HostRow, owners: string[]): Promise<void> {
  const { ledger, now } = run;
  const forge = run.forge(host);
  const wildcard = source.name === '*';
  const { repositories, next } = wildcard
    ? await forge.repositories(source.owner, source.page)
    : { repositories: [await forge.repository(source.owner, source.name)], next: null };

  const objection = (repository: Repository): string | null => {
    if (repository.archived) return 'it is archived.';
    if (owners.some((owner) => sameName(owner, repository.owner))) return null;
    return `it now belongs to ${repository.owner}, who is not in trusted_owners.`;
  };
  const [refused] = wildcard ? [] : repositories.flatMap((repository) => objection(repository) ?? []);
  if (refused) throw new ForgeError('rejected', refused);

  const passStartedAt = source.page === null ? now : source.passStartedAt;
  const progress = next ? { page: next } : { page: null, dueAt: now + (wildcard ? HOUR : DAY) };
  await ledger.batch([
    listRepos(
      source,
      repositories.filter((repository) => !objection(repository)),
      now,
    ),
    ...(next ? [] : unlist(sql`source_id = ${source.id} AND resolved_at < ${passStartedAt}`, now)),
    ledger.db
      .update(sources)
      .set({ ...UNTROUBLED, ...progress, passStartedAt })
      .where(eq(sources.id, source.id)),
  ]);
}

/** A repository that is named outright belongs to that scope, whichever wildcards also match it. */
function listRepos(source: SourceRow, repositories: Repository[], now: number): SQL {
  // The token goes where git goes, so the address is built from the configured host and not taken from the forge.
  const rows = repositories.map((each) => ({ ...each, cloneUrl: `${source.origin}/${each.owner}/${each.name}.git` }));
  return sql`INSERT INTO repos (origin, forge_id, scope, source_id, listed, resolved_at, owner, name, default_branch, clone_url)
    SELECT ${source.origin}, value ->> 'id', ${source.scope}, ${source.id}, 1, ${now},
      value ->> 'owner', value ->> 'name', value ->> 'defaultBranch', value ->> 'cloneUrl'
    FROM json_each(${JSON.stringify(rows)}) WHERE EXISTS (SELECT 1 FROM sources WHERE id = ${source.id})
    ON CONFLICT (origin, forge_id) DO UPDATE SET
      read = read AND listed AND scope = excluded.scope,
      not_before = iif(clone_url = excluded.clone_url, not_before, 0),
      rescan_at = iif(clone_url = excluded.clone_url, rescan_at, 0),
      scope = excluded.scope, source_id = excluded.source_id, listed = 1, resolved_at = excluded.resolved_at,
      owner = excluded.owner, name = excluded.name, default_branch = excluded.default_branch, clone_url = excluded.clone_url
    WHERE NOT listed OR source_id = excluded.source_id OR ${source.name} != '*'`;
}

function unlist(which: SQL, now: number): SQL[] {
  const dropped = sql`SELECT id FROM repos WHERE listed AND ${which}`;
  return [
    ...recallJobs(sql`jobs.repo_id IN (${dropped})`, now),
    sql`UPDATE repos SET listed = 0 WHERE id IN (${dropped})`,
  ];
}
