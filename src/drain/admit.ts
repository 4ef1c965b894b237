import { sql } from 'drizzle-orm';
import { ADMISSION_BATCH, nextToAdmit, withinLimits } from '../ledger/admission.ts';
import { loadCases } from '../ledger/cases.ts';
import { each } from '../ledger/ledger.ts';
import { SECOND } from '../protocol/duration.ts';
import { commit, plan } from './apply.ts';
import type { Invocation } from './invocation.ts';
import { admitTriage } from './triage.ts';

export const ADMISSION_QUERIES = 7;

/** An admission that has taken this long is taken to have died. */
const TURN_MS = 5 * SECOND;

/** Admissions side by side would all pick the same issues, so one that finds another under way leaves it a note. */
export async function admit(run: Invocation, scope: string): Promise<void> {
  const other = run.admitting.get(scope);
  if (other && run.now < other.since + TURN_MS) return void (other.again = true);
  const turn = { since: run.now, again: false };
  run.admitting.set(scope, turn);
  try {
    await admitNext(run, scope);
  } finally {
    run.admitting.delete(scope);
    if (turn.again) run.pending.scopes.add(scope);
  }
}

/** Gives the scope's best queued issues a job each, in rank order and in one batch. */
async function admitNext(run: Invocation, scope: string): Promise<void> {
  const { issues: ids, untriaged } = await nextToAdmit(run.ledger, scope, run.now);
  if (untriaged !== null) await admitTriage(run, untriaged);
  if (ids.length === 0) return;

  const cases = await loadCases(run.ledger, sql`issues.id IN ${each(ids)}`);
  const changes = cases
    .toSorted((a, b) => ids.indexOf(a.issue.id) - ids.indexOf(b.issue.id))
    .map((subject) =>
      plan(run, subject, { kind: 'admitted' }, subject.issue.begun ? undefined : withinLimits(subject.repo.id)),
    )
    .filter((change) => change !== null);
  const result = await commit(run, changes);
  if (result !== 'done' || ids.length === ADMISSION_BATCH) run.pending.scopes.add(scope);
}
