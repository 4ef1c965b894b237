// Resolves the entries of a scope's `repos` to repositories, and notices renames, transfers and archiving.

import { hasFault, HostError, isPermanent } from '../host/error.ts';
import { accountName } from '../host/host.ts';
import type { Repository } from '../host/host.ts';
import type { HostRow, SourceRow } from '../ledger/schema.ts';
import { listRepos, loadSourceSettings, saveSource, unlistRepos } from '../ledger/sources.ts';
import { leaseSources } from '../ledger/tasks.ts';
import { formatRepoAddress } from '../protocol/address.ts';
import { DAY, HOUR } from '../protocol/duration.ts';
import { sameName } from '../protocol/text.ts';
import { recordFailure } from '../runtime/failures.ts';
import type { Invocation } from '../runtime/invocation.ts';

export async function resolveSources(run: Invocation): Promise<void> {
  const leased = await leaseSources(run.ledger, run.clock);
  const settings = await loadSourceSettings(
    run.ledger,
    leased.map(({ id }) => id),
  );

  await Promise.all(
    leased.map(async (source) => {
      const { host, owners } = settings.find(({ id }) => id === source.id) ?? {};
      if (!host) return;
      try {
        await resolve(run, source, host, owners?.[host.origin] ?? []);
      } catch (error) {
        const also = isPermanent(error) ? unlistRepos(source.id, Number.MAX_SAFE_INTEGER, run.now) : [];
        const known = hasFault(error, 'not-found') ? new HostError('not-found', unseen(host)) : error;
        await recordFailure(
          run,
          { table: 'sources', id: source.id, host, about: formatRepoAddress(source) },
          known,
          also,
        );
      }
      run.pending.scopes.add(source.scope);
    }),
  );
}

const unseen = (host: HostRow): string => `there is no such repository, or ${accountName(host)} cannot see it.`;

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
  if (refused) throw new HostError('rejected', refused);

  const passStartedAt = source.page === null ? now : source.passStartedAt;
  const progress = next ? { page: next } : { page: null, dueAt: now + (wildcard ? HOUR : DAY) };
  await ledger.batch([
    ...listRepos(
      source,
      repositories.filter((repository) => !objection(repository)),
      now,
    ),
    ...(next ? [] : unlistRepos(source.id, passStartedAt, now)),
    saveSource(ledger, source.id, { ...progress, passStartedAt }),
  ]);
}
