// Reads repositories' issues into the ledger, one page per step. The cursor moves only when a pass is complete.
import { and, eq, type SQL, sql, type SQLWrapper } from 'drizzle-orm';
import { selectionKey } from '../backlog/selection.ts';
import type { Ticket, TicketPage } from '../forge/forge.ts';
import { fullName, loadSites, type Site } from '../ledger/cases.ts';
import { takePolls, UNTROUBLED } from '../ledger/chores.ts';
import { addToDay } from '../ledger/days.ts';
import { type RepoRow, repos, RESOLVE_AGAIN, sightings, type SyncPass } from '../ledger/schema.ts';
import { forgetTicket, storeTickets } from '../ledger/tickets.ts';
import { wakePulls } from '../ledger/waking.ts';
import { DAY, MINUTE, SECOND } from '../protocol/duration.ts';
import type { Invocation } from './invocation.ts';
import { isFault, setBack } from './setbacks.ts';

/** Each pass reads this far back again, since a forge's list can trail its writes. */
const OVERLAP_MS = MINUTE;

export async function pollRepos(run: Invocation, scope: string): Promise<void> {
  await syncRepos(run, await takePolls(run.ledger, scope, run.now));
  // This also makes up for any admission that was lost since the last refresh.
  run.pending.scopes.add(scope);
}

export async function syncRepos(run: Invocation, ids: number[]): Promise<void> {
  const sites = await loadSites(run.ledger, ids);
  await Promise.all(
    sites.map(async (site) => {
      const { repo, host } = site;
      try {
        await readPage(run, site);
      } catch (error) {
        const lookAgain = sql`UPDATE sources SET due_at = min(due_at, ${RESOLVE_AGAIN}) WHERE id = ${repo.sourceId}`;
        // A page's address may be what the forge refuses, so the pass starts over.
        const startOver = sql`UPDATE repos SET pass = NULL WHERE id = ${repo.id}`;
        const also = isFault(error, 'moved', 'not-found', 'rejected') ? [lookAgain, startOver] : [];
        await setBack(run, { table: 'repos', id: repo.id, host, about: fullName(repo) }, error, also);
        run.pending.scopes.add(repo.scope);
      }
    }),
  );
}

async function readPage(run: Invocation, site: Site): Promise<void> {
  const { ledger, now } = run;
  const { repo, scope } = site;
  const rescan = repo.pass?.rescan ?? repo.since === null;
  const page = await run.api(site).tickets({
    since: rescan ? null : repo.since,
    page: repo.pass?.page ?? null,
    etag: rescan || repo.pass ? null : repo.etag,
  });
  const pass = repo.pass ?? { rescan, startedAt: page.at, page: null };
  const progress: Partial<RepoRow> = page.next
    ? { pass: { ...pass, page: page.next } }
    : afterPass(site, pass, page, now);
  const finished = progress.pass === null;
  const routine = repo.leasedAt === 0 && finished && page.tickets.length === 0;
  if (routine && progress.etag === repo.etag) return;

  await ledger.batch([
    ...(await storeTickets(site, page.tickets)),
    ...(rescan ? noteSightings(run, repo, pass, page) : wakeChangedPulls(repo, page.tickets)),
    ...(finished && (rescan || page.tickets.length > 0) ? [addToDay(scope.name, now)] : []),
    // A page that was read under an earlier config does not move the cursor.
    ledger.db
      .update(repos)
      .set({ ...UNTROUBLED, ...progress })
      .where(
        and(eq(repos.id, repo.id), sql`(SELECT applied_at FROM scopes WHERE name = repos.scope) = ${scope.appliedAt}`),
      ),
  ]);
  if (finished) run.pending.scopes.add(scope.name);
}

function afterPass({ repo, scope }: Site, pass: SyncPass, page: TicketPage, now: number): Partial<RepoRow> {
  const selection = selectionKey(scope.settings);
  const moved = { since: Math.max(repo.since ?? 0, pass.startedAt - OVERLAP_MS), etag: null };
  if (pass.rescan) return { pass: null, read: true, selection, rescanAt: now + DAY, ...(repo.since === null && moved) };
  // While nothing changes the address stays the same, so its ETag keeps matching.
  const cursor = page.tickets.length > 0 || pass.page ? moved : { etag: page.etag ?? repo.etag };
  if (now < repo.rescanAt && selection === repo.selection) return { ...cursor, pass: null, read: true };
  return { ...cursor, pass: { rescan: true, startedAt: page.at, page: null } };
}

function wakeChangedPulls(repo: RepoRow, tickets: Ticket[]): SQL[] {
  // The overlap repeats what the last pass saw. A change that this misses is found by the pull request's own timer.
  const lastPass = (repo.since ?? 0) + OVERLAP_MS - 2 * SECOND;
  const numbers = tickets
    .filter(({ isPull, updatedAt }) => isPull && updatedAt >= lastPass)
    .map(({ number }) => number);
  return numbers.length > 0 ? [wakePulls(repo.id, numbers)] : [];
}

/** An issue that a rescan did not see may be deleted, or may have slipped between pages. Each is asked after. */
function noteSightings({ ledger }: Invocation, repo: RepoRow, pass: SyncPass, page: TicketPage): SQLWrapper[] {
  if (repo.since === null) return [];
  const clear = ledger.db.delete(sightings).where(eq(sightings.repoId, repo.id));
  const askAfterUnseen = sql`UPDATE issues SET stale = 1, dirty = dirty + 1
    WHERE repo_id = ${repo.id} AND open = 1 AND updated_at <= ${pass.startedAt}
      AND number NOT IN (SELECT value FROM sightings, json_each(numbers) WHERE sightings.repo_id = ${repo.id})`;
  return [
    ...(pass.page === null ? [clear] : []),
    ledger.db.insert(sightings).values({ repoId: repo.id, numbers: page.tickets.map(({ number }) => number) }),
    ...(page.next ? [] : [askAfterUnseen, clear]),
  ];
}

/** Reads one ticket afresh and stores it. Null if it is gone. */
export async function refreshTicket(
  run: Invocation,
  site: Site,
  number: number,
  also: SQL[] = [],
): Promise<Ticket | null> {
  const ticket = await run.api(site).ticket(number);
  await run.ledger.batch([
    ...(ticket ? await storeTickets(site, [ticket]) : forgetTicket(site.repo.id, number)),
    ...also,
  ]);
  return ticket;
}
