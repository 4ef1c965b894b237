// A triage job belongs to a repository. Its answer enters each issue's workflow as a `triaged` event.
import { and, eq, isNotNull, type SQL, sql, type SQLWrapper } from 'drizzle-orm';
import { TRIAGE_URGENCY } from '../backlog/rank.ts';
import { loadCases, loadSites } from '../ledger/cases.ts';
import { each } from '../ledger/ledger.ts';
import { issues, type JobRow, jobs, repos } from '../ledger/schema.ts';
import { specOf } from '../ledger/specs.ts';
import { Triage, TRIAGE_BATCH } from '../protocol/answers.ts';
import { HOUR, MINUTE } from '../protocol/duration.ts';
import type { Brief } from '../protocol/job.ts';
import type { JobResult } from '../protocol/result.ts';
import { stagePlan } from '../protocol/stages.ts';
import { clip } from '../protocol/text.ts';
import { commit, plan } from './apply.ts';
import type { Invocation } from './invocation.ts';

const UNSURE = { tier: 'P3', mode: 'consult', score: 0, reason: 'Triage gave no answer for it.' } as const;

export async function admitTriage(run: Invocation, repoId: number): Promise<void> {
  const { db } = run.ledger;
  const [site] = await loadSites(run.ledger, [repoId]);
  const untriaged = await db
    .select({ number: issues.number, title: issues.title, body: sql<string>`excerpt`, labels: issues.labels })
    .from(issues)
    .where(and(eq(issues.repoId, repoId), isNotNull(issues.excerpt)))
    .limit(TRIAGE_BATCH);
  if (!site || untriaged.length === 0) return;

  const { harness, maxParallel } = stagePlan(site.scope.settings, 'triage');
  const brief: Brief = { issue: null, guidance: null, feedback: [], plan: null, tried: [], untriaged };
  const job = {
    scope: site.scope.name,
    repoId,
    stage: 'triage',
    harness,
    urgency: TRIAGE_URGENCY,
    stageCap: maxParallel,
  } as const;
  await db
    .insert(jobs)
    .values({ ...job, state: 'ready', spec: specOf(site, 'triage', null), brief })
    .onConflictDoNothing();
  run.pending.rings.add('work');
  run.pending.scopes.add(site.scope.name);
}

/** `ending` ends the job. It is committed with the verdicts or not at all. */
export async function endTriage(
  run: Invocation,
  job: JobRow,
  result: JobResult,
  ending: SQLWrapper[],
): Promise<boolean> {
  const { ledger, now } = run;
  run.pending.scopes.add(job.scope);
  const noteTrouble = (triageTrouble: string | null, wait: number): SQLWrapper =>
    ledger.db
      .update(repos)
      .set({ triageTrouble, triageAt: now + wait })
      .where(eq(repos.id, job.repoId));
  const answer = result.kind === 'answered' ? Triage.safeParse(result.answer).data : undefined;
  if (!answer) {
    const why = 'reason' in result ? result.reason : 'it gave no valid answer';
    const interrupted = result.kind === 'unavailable' && result.cause === 'interrupted';
    const wait = interrupted ? 0 : result.kind === 'unavailable' || result.kind === 'lost' ? MINUTE : 6 * HOUR;
    await ledger.batch([noteTrouble(interrupted ? null : clip(why, 500), wait), ...ending]);
    return true;
  }

  const asked = each(job.brief?.untriaged.map(({ number }) => number) ?? []);
  const cases = await loadCases(
    ledger,
    sql`issues.repo_id = ${job.repoId} AND issues.number IN ${asked} AND issues.excerpt IS NOT NULL`,
  );
  const verdicts = cases.map((subject) => ({
    subject,
    ...(answer.issues.find(({ number }) => number === subject.issue.number) ?? UNSURE),
  }));
  const changes = verdicts.flatMap(
    ({ subject, tier, mode, score, reason }) =>
      plan(
        run,
        subject,
        { kind: 'triaged', write: { kind: 'triage', tier, mode }, reason: `${tier}, score ${score}: ${reason}` },
        stillLive(job),
      ) ?? [],
  );
  const scores = verdicts.map(({ subject, score }) =>
    ledger.db
      .update(issues)
      .set({ score: Math.round(score), excerpt: null })
      .where(eq(issues.id, subject.issue.id)),
  );
  const committed = await commit(run, changes, [...scores, noteTrouble(null, 0), ...ending]);
  if (committed === 'stale') throw new Error('An issue changed while its triage was stored');
  return committed === 'done';
}

const stillLive = (job: JobRow): SQL => sql`EXISTS (SELECT 1 FROM jobs WHERE id = ${job.id} AND ended_at IS NULL)`;
