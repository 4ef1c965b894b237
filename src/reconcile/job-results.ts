// Ends a job, and hands its result to the workflow in the same batch.
import { loadIssue, loadRepos, loadUntriaged } from '../ledger/context.ts';
import { chargeDay } from '../ledger/days.ts';
import { jobExists, markEnded } from '../ledger/leases.ts';
import type { Guard, Statement } from '../ledger/ledger.ts';
import type { JobRow } from '../ledger/schema.ts';
import { completeRun } from '../ledger/scopes.ts';
import { resolveAgain } from '../ledger/sources.ts';
import { scheduleTriage, storeScore } from '../ledger/triage.ts';
import { Triage } from '../protocol/answers.ts';
import { HOUR, MINUTE } from '../protocol/duration.ts';
import type { JobResult } from '../protocol/result.ts';
import { clip } from '../protocol/text.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { billFor, spendingOf } from './bill.ts';
import { apply, commit, plan } from './commit.ts';

interface CommitOptions {
  /** What must be true of the job for this to be its end. */
  fence: Guard;
  /** The runner that takes it over, which voids the token. Otherwise that stays, so that a repeated report is known. */
  taker?: string;
  also?: Statement[];
}

/** True if this call is known to have ended it. Otherwise only the job's row can tell whether the fence held. */
export async function endJob(
  run: Invocation,
  job: JobRow,
  result: JobResult,
  { fence, taker, also = [] }: CommitOptions,
): Promise<boolean> {
  const { ledger, now } = run;
  const { record } = result;
  const bill = billFor(job, result, taker);
  const recordedAs = job.cancelled && result.kind === 'unavailable' ? 'cancelled' : result.kind;
  const guard = jobExists(fence);
  const ending = [
    ...also,
    ...chargeDay(job.scope, now, spendingOf(bill), guard),
    markEnded(ledger, fence, {
      endedAt: now,
      result: recordedAs,
      record,
      usd: bill.cost.costUsd,
      tokens: record?.tokens ?? job.tokens,
      token: taker ? null : job.token,
    }),
    completeRun(job.scope, now),
  ];
  run.pending.signals.add('work');
  if (job.issueId === null) return endTriage(run, job, result, guard, ending);

  const event = { kind: 'finished', result, runner: job.runnerId ?? '', ...bill } as const;
  const context = await loadIssue(ledger, job.issueId);
  // The repository or its default branch may have been renamed, which the next job must know.
  if (result.kind === 'unavailable' && result.cause === 'git') {
    ending.push(resolveAgain(context.repo.sourceId));
    run.pending.due = true;
  }
  return apply(run, context, event, { guard, also: ending });
}

const UNSURE = { tier: 'P3', mode: 'consult', score: 0, reason: 'Triage gave no answer for it.' } as const;

/** The answer enters each issue's workflow as a `triaged` event. `ending` is committed with them, or not at all. */
async function endTriage(
  run: Invocation,
  job: JobRow,
  result: JobResult,
  guard: Guard,
  ending: Statement[],
): Promise<boolean> {
  const { ledger, now } = run;
  run.pending.scopes.add(job.scope);
  const answer = result.kind === 'answered' ? Triage.safeParse(result.answer).data : undefined;
  if (!answer) {
    const why = 'reason' in result ? result.reason : 'it gave no valid answer';
    const stopped = result.kind === 'cancelled' || (result.kind === 'unavailable' && result.cause === 'interrupted');
    const wait = stopped ? 0 : result.kind === 'unavailable' || result.kind === 'lost' ? MINUTE : 6 * HOUR;
    await ledger.batch([scheduleTriage(job.repoId, now + wait, stopped ? null : clip(why, 500), guard), ...ending]);
    return false;
  }

  const [repo] = await loadRepos(ledger, [job.repoId]);
  const asked = job.promptContext?.untriaged.map(({ number }) => number) ?? [];
  const verdicts = (repo ? await loadUntriaged(ledger, repo.project.id, asked) : []).map((context) => ({
    context,
    ...(answer.issues.find(({ number }) => number === context.issue.number) ?? UNSURE),
  }));
  const updates = verdicts.flatMap(({ context, tier, mode, score, reason }) => {
    const event = {
      kind: 'triaged',
      write: { kind: 'triage', tier, mode },
      reason: `${tier}, score ${score}: ${reason}`,
    } as const;
    return plan(run, context, event, guard) ?? [];
  });
  const scores = verdicts.map(({ context, score }) => storeScore(context.issue.id, score));
  const committed = await commit(run, updates, [...scores, scheduleTriage(job.repoId, now, null, guard), ...ending]);
  if (committed === 'stale') throw new Error('An issue changed while its triage was stored');
  return committed === 'done' && updates.length > 0;
}
