import { sql } from 'drizzle-orm';
import { ADMISSION_BATCH, nextToAdmit, withinLimits } from '../ledger/admission.ts';
import { loadCases } from '../ledger/cases.ts';
import { each } from '../ledger/ledger.ts';
import { commit, plan } from './apply.ts';
import type { Invocation } from './invocation.ts';
import { admitTriage } from './triage.ts';

export const ADMISSION_QUERIES = 7;

/** Gives the scope's best queued issues a job each, in rank order and in one batch. */
export async function admit(run: Invocation, scope: string): Promise<void> {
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
