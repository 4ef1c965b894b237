// Which queued issues get a job next.
import { NEW_WORK } from '../backlog/rank.ts';
import { ADMISSION_BATCH, type Candidates, readCandidates, withinLimits } from '../ledger/admission.ts';
import { loadIssues, loadRepos } from '../ledger/context.ts';
import { createTriageJob } from '../ledger/triage.ts';
import { SECOND } from '../protocol/duration.ts';
import { commit, plan } from '../reconcile/commit.ts';
import type { Invocation } from '../runtime/invocation.ts';

export const ADMISSION_QUERIES = 7;

/** An admission that has taken this long is taken to have died. */
const TURN_MS = 5 * SECOND;

/**
 * The window is how many new issues may have a job that has not started, so that one is ready when a slot frees.
 * A more urgent issue enters even a full window, and work in progress always does.
 */
function fillWindow({ issues, waiting, window }: Candidates): number[] {
  const urgencies = [...waiting];
  const chosen: number[] = [];
  for (const { id, urgency } of issues) {
    if (urgency >= NEW_WORK) {
      if (urgencies.filter((other) => other <= urgency).length >= window) break;
      urgencies.push(urgency);
    }
    chosen.push(id);
  }
  return chosen;
}

/** The issues to admit now, best first, and a repository that needs a triage job. */
export async function nextToAdmit(
  run: Invocation,
  scope: string,
): Promise<{ ids: number[]; untriaged: number | null }> {
  const candidates = await readCandidates(run.ledger, scope, run.now);
  return { ids: candidates ? fillWindow(candidates) : [], untriaged: candidates?.untriaged ?? null };
}

/** Two admissions at once would pick the same issues, so the second only asks the first to run once more. */
export async function admit(run: Invocation, scope: string): Promise<void> {
  const other = run.admitting.get(scope);
  if (other && run.now < other.since + TURN_MS) return void (other.again = true);
  const turn = { since: run.now, again: false };
  run.admitting.set(scope, turn);
  try {
    const { ids, untriaged } = await nextToAdmit(run, scope);
    if (untriaged !== null) await admitTriage(run, untriaged);
    if (ids.length > 0) await admitIssues(run, scope, ids);
  } finally {
    run.admitting.delete(scope);
    if (turn.again) run.pending.scopes.add(scope);
  }
}

async function admitIssues(run: Invocation, scope: string, ids: number[]): Promise<void> {
  const updates = (await loadIssues(run.ledger, ids)).flatMap(
    (context) =>
      plan(run, context, { kind: 'admitted' }, context.issue.begun ? undefined : withinLimits(context.repo.id)) ?? [],
  );
  const result = await commit(run, updates);
  if (result !== 'done' || ids.length === ADMISSION_BATCH) run.pending.scopes.add(scope);
}

async function admitTriage(run: Invocation, repo: number): Promise<void> {
  const [context] = await loadRepos(run.ledger, [repo]);
  if (!context || !(await createTriageJob(run.ledger, context))) return;
  run.pending.signals.add('work');
  run.pending.scopes.add(context.scope.name);
}
