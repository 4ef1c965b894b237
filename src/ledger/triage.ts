import { and, eq, isNotNull, sql } from 'drizzle-orm';
import { TRIAGE_URGENCY } from '../backlog/rank.ts';
import { visibleCharacters, visibleText } from '../backlog/visible.ts';
import { TRIAGE_BATCH } from '../protocol/answers.ts';
import { stagePlan } from '../protocol/stages.ts';
import { clip } from '../protocol/text.ts';
import type { RepoContext } from './context.ts';
import type { Guard, Ledger, Statement } from './ledger.ts';
import { issues, jobs } from './schema.ts';
import { specOf } from './specs.ts';

const BODY_LIMIT = 1500;

/** Makes a job for the next batch of a repository's untriaged issues, unless it has one. False if there are none. */
export async function createTriageJob({ db }: Ledger, context: RepoContext): Promise<boolean> {
  const { repo, scope } = context;
  const rows = await db
    .select({ number: issues.number, title: issues.title, body: sql<string>`excerpt`, labels: issues.labels })
    .from(issues)
    .where(and(eq(issues.repoId, repo.id), isNotNull(issues.excerpt)))
    .limit(TRIAGE_BATCH);
  if (rows.length === 0) return false;
  const untriaged = rows.map((row) => ({
    ...row,
    title: visibleCharacters(row.title),
    body: clip(visibleText(row.body, { trusted: false, cut: row.body.endsWith('…') }), BODY_LIMIT),
  }));

  const { harness, maxParallel } = stagePlan(scope.settings, 'triage');
  await db
    .insert(jobs)
    .values({
      kind: 'triage',
      stage: 'triage',
      state: 'ready',
      scope: scope.name,
      repoId: repo.id,
      harness,
      urgency: TRIAGE_URGENCY,
      stageCap: maxParallel,
      spec: specOf(context, null),
      promptContext: { issue: null, guidance: null, feedback: [], plan: null, tried: [], untriaged },
    })
    .onConflictDoNothing();
  return true;
}

export const storeScore = (issue: number, score: number): Statement =>
  sql`UPDATE issues SET score = ${Math.round(score)}, excerpt = NULL WHERE id = ${issue}`;

/** `trouble` is why the last triage failed, if it did. */
export const scheduleTriage = (repo: number, at: number, trouble: string | null, guard: Guard): Statement =>
  sql`UPDATE repos SET triage_at = ${at}, triage_trouble = ${trouble} WHERE id = ${repo} AND ${guard}`;
