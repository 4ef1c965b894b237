// A leased job's start and end.
import { and, eq, type SQL, sql } from 'drizzle-orm';
import { loadCase } from '../ledger/cases.ts';
import { addToDay } from '../ledger/days.ts';
import { completeRun } from '../ledger/runs.ts';
import { dayOf } from '../ledger/ledger.ts';
import { type Held, holds, others, sameScope } from '../ledger/leases.ts';
import { type JobRow, jobs, scopes } from '../ledger/schema.ts';
import { hasSlot, leftToday } from '../ledger/slots.ts';
import { type Grant, LEASE_MS } from '../protocol/job.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { JobResult } from '../protocol/result.ts';
import { allowanceFor, isEmpty } from '../workflow/budget.ts';
import type { Write } from '../workflow/writes.ts';
import { apply } from './apply.ts';
import type { Invocation } from './invocation.ts';
import { endTriage } from './triage.ts';

export const leaseVoid = (): Refusal => new Refusal('lease-void', 'This lease has ended or was taken over.');

/** Null while the job must wait. Asking again after a grant gives the same grant. */
export async function start(run: Invocation, held: Held, behind: number): Promise<Grant | null> {
  const { ledger, now } = run;
  const found = await ledger.db
    .select({
      job: jobs,
      settings: scopes.settings,
      purse: { usd: leftToday('usd', now), tokens: leftToday('tokens', now), running: others('running', sameScope) },
    })
    .from(jobs)
    .innerJoin(scopes, eq(scopes.name, jobs.scope))
    .where(holds(held))
    .get();
  if (!found?.job.brief) throw leaseVoid();
  const { job, settings, purse } = found;
  const { brief } = found.job;
  if (job.state !== 'leased')
    return job.cancelled ? null : { brief, budgetUsd: job.budgetUsd, tokenBudget: job.tokenBudget };

  const subject = job.issueId === null ? null : await loadCase(ledger, job.issueId);
  const allowance = allowanceFor(settings, subject?.issue.flow.counters.usd ?? 0, purse);
  if (!allowance) {
    if (isEmpty(purse) && purse.running === 0) await announceBudget(run, job);
    return null;
  }

  const { usd: budgetUsd, tokens: tokenBudget, rationed } = allowance;
  // The brief may have been replaced since it was read, and the grant must carry the latest.
  const guard = sql`${hasSlot(held, behind, allowance, now)} AND (SELECT brief = ${JSON.stringify(brief)} FROM jobs WHERE id = ${job.id})`;
  const running = ledger.db
    .update(jobs)
    .set({ state: 'running', startedAt: now, leasedUntil: now + LEASE_MS, budgetUsd, tokenBudget, rationed });
  const started = subject
    ? await apply(
        run,
        subject,
        { kind: 'started', runner: job.runnerName ?? '' },
        { guard, also: [running.where(holds(held))] },
      )
    : (await running.where(and(holds(held), guard)).returning({ id: jobs.id })).length > 0;
  if (!started) {
    await ledger.db.update(jobs).set({ askedAt: now, ahead: false }).where(holds(held));
    return null;
  }
  // Other runners may have been waiting behind this job, or for room to lease the next.
  run.pending.rings.add('work');
  return { brief, budgetUsd, tokenBudget };
}

/** Once a day. */
async function announceBudget(run: Invocation, { scope, issueId }: JobRow): Promise<void> {
  if (!run.env.SLUICE_NOTIFY_URL || issueId === null) return;
  const write: Write = { kind: 'notify', event: 'budget', text: `waits: scope ${scope} has used today's budget.` };
  const unannounced = sql`scope = ${scope} AND day = ${dayOf(run.now)} AND NOT budget_hit`;
  const [queued = []] = await run.ledger.batch([
    sql`INSERT INTO outbox (issue_id, marker, write) SELECT ${issueId}, '', ${JSON.stringify(write)} FROM days WHERE ${unannounced} RETURNING id`,
    sql`UPDATE days SET budget_hit = 1 WHERE ${unannounced}`,
  ]);
  if (queued.length > 0) run.pending.issues.add(issueId);
}

interface Ending {
  /** What must be true of the job for this to be its end. */
  fence: SQL;
  /** The runner that takes it over, which voids the token. Otherwise that stays, so that a repeated report is known. */
  taker?: string;
  also?: SQL[];
}

/** False if the fence did not hold. */
export async function end(
  run: Invocation,
  job: JobRow,
  result: JobResult,
  { fence, taker, also = [] }: Ending,
): Promise<boolean> {
  const { ledger, now, pending } = run;
  const usd = result.record?.costUsd ?? job.usd;
  const tokens = result.record?.tokens ?? job.tokens;
  // A runner that is only cut off lets its agent finish, so the day must bear all that it could still spend.
  const outOfSight = taker !== undefined && job.state === 'running' && job.runnerId !== taker;
  const charged = outOfSight
    ? { usd: Math.max(usd, job.budgetUsd), tokens: Math.max(tokens, job.tokenBudget) }
    : { usd, tokens };
  const guard = sql`EXISTS (SELECT 1 FROM jobs WHERE ${fence})`;
  const ending = [
    ...also,
    addToDay(job.scope, now, charged, guard),
    ledger.db
      .update(jobs)
      .set({
        state: 'ended',
        endedAt: now,
        result: result.kind,
        record: result.record,
        usd,
        tokens,
        brief: null,
        token: taker ? null : job.token,
      })
      .where(fence),
    completeRun(job.scope, now),
  ];
  pending.rings.add('work');
  if (job.issueId === null) return endTriage(run, job, result, ending);

  const event = { kind: 'finished', result, runner: job.runnerId ?? '', usd, rationed: job.rationed } as const;
  return apply(run, await loadCase(ledger, job.issueId), event, { guard, also: ending });
}
