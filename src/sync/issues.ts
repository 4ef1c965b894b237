// Reads repositories' issues into the ledger, one page per step. The cursor moves only when a pass is complete.

import type { PullSummary } from '../backlog/issue.ts';
import { selectionKey } from '../backlog/selection.ts';
import { hasFault } from '../host/error.ts';
import { fullName, loadRepos, type SyncContext } from '../ledger/context.ts';
import { addToDay } from '../ledger/days.ts';
import type { Statement } from '../ledger/ledger.ts';
import type { RepoRow, SyncPass } from '../ledger/schema.ts';
import { resolveAgain } from '../ledger/sources.ts';
import { forgetSeen, noteSeen, rereadUnseen, restartPass, saveCursor, wakePossiblyBlocked } from '../ledger/sync.ts';
import { takePolls } from '../ledger/tasks.ts';
import { wakePulls } from '../ledger/waking.ts';
import { DAY, MINUTE, SECOND } from '../protocol/duration.ts';
import { recordFailure } from '../runtime/failures.ts';
import type { Invocation } from '../runtime/invocation.ts';
import type { IssuePage } from '../tracker/tracker.ts';
import { storeIssues, storePulls } from './store.ts';

/** Each pass reads this far back again, since a forge's list can trail its writes. */
const OVERLAP_MS = MINUTE;

export async function pollRepos(run: Invocation, scope: string): Promise<void> {
  await syncRepos(run, await takePolls(run.ledger, scope, run.now));
  // This also makes up for any admission that was lost since the last refresh.
  run.pending.scopes.add(scope);
}

export async function syncRepos(run: Invocation, ids: number[]): Promise<void> {
  await Promise.all(
    (await loadRepos(run.ledger, ids)).map(async (context) => {
      const { repo, host } = context;
      try {
        await readPage(run, context);
      } catch (error) {
        // The repository may have moved, or the page's address may be what the tracker refuses.
        const also = hasFault(error, 'moved', 'not-found', 'rejected')
          ? [resolveAgain(repo.sourceId), restartPass(repo.id)]
          : [];
        await recordFailure(run, { table: 'repos', id: repo.id, host, about: fullName(repo) }, error, also);
        run.pending.scopes.add(repo.scope);
      }
    }),
  );
}

async function readPage(run: Invocation, context: SyncContext): Promise<void> {
  const { ledger, now } = run;
  const { repo, scope } = context;
  const rescan = repo.pass?.rescan ?? repo.since === null;
  const page = await run.tracker(context).issues({
    since: rescan ? null : repo.since,
    page: repo.pass?.page ?? null,
    etag: rescan || repo.pass ? null : repo.etag,
  });
  const pass = repo.pass ?? { rescan, startedAt: page.at, page: null };
  const progress: Partial<RepoRow> = page.next
    ? { pass: { ...pass, page: page.next } }
    : afterPass(context, pass, page, now);
  const finished = progress.pass === null;
  const routine = repo.leasedAt === 0 && finished && isEmpty(page);
  if (routine && progress.etag === repo.etag) return;

  const newRules = rescan && finished && repo.since !== null && progress.selection !== repo.selection;
  await ledger.batch([
    ...(await storeIssues(context, page.issues)),
    ...storePulls(context, page.pulls),
    ...(rescan ? noteRescanned(run, context, pass, page) : wakeChangedPulls(repo, page.pulls)),
    ...(finished && (rescan || !isEmpty(page)) ? [addToDay(scope.name, now)] : []),
    ...(newRules ? [wakePossiblyBlocked(repo.id)] : []),
    saveCursor(ledger, context, progress),
  ]);
  if (finished) run.pending.scopes.add(scope.name);
}

const isEmpty = ({ issues, pulls }: IssuePage): boolean => issues.length + pulls.length === 0;

function afterPass({ repo, scope }: SyncContext, pass: SyncPass, page: IssuePage, now: number): Partial<RepoRow> {
  const selection = selectionKey(scope.settings);
  const moved = { since: Math.max(repo.since ?? 0, pass.startedAt - OVERLAP_MS), etag: null };
  if (pass.rescan) return { pass: null, read: true, selection, rescanAt: now + DAY, ...(repo.since === null && moved) };
  // While nothing changes the address stays the same, so its ETag keeps matching.
  const cursor = !isEmpty(page) || pass.page ? moved : { etag: page.etag ?? repo.etag };
  if (now < repo.rescanAt && selection === repo.selection) return { ...cursor, pass: null, read: true };
  return { ...cursor, pass: { rescan: true, startedAt: page.at, page: null } };
}

function wakeChangedPulls(repo: RepoRow, pulls: PullSummary[]): Statement[] {
  // The overlap repeats what the last pass saw. A change that this misses is found by the pull request's own timer.
  const lastPass = (repo.since ?? 0) + OVERLAP_MS - 2 * SECOND;
  const numbers = pulls.filter(({ updatedAt }) => updatedAt >= lastPass).map(({ number }) => number);
  return numbers.length > 0 ? [wakePulls(repo.id, numbers)] : [];
}

/** An issue that a rescan did not see may be deleted, or may have slipped between pages. Each is read again. */
function noteRescanned({ ledger }: Invocation, context: SyncContext, pass: SyncPass, page: IssuePage): Statement[] {
  if (context.repo.since === null) return [];
  const { id } = context.project;
  return [
    ...(pass.page === null ? [forgetSeen(id)] : []),
    noteSeen(
      ledger,
      id,
      page.issues.map(({ number }) => number),
    ),
    ...(page.next ? [] : [rereadUnseen(context, pass.startedAt), forgetSeen(id)]),
  ];
}
