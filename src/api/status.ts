import { and, count, eq, sql } from 'drizzle-orm';
import type { Invocation } from '../drain/invocation.ts';
import { type Activity, activity } from '../ledger/activity.ts';
import { nextToAdmit } from '../ledger/admission.ts';
import { liveJob, MOST_FAILED_IN_ROW, onlineSince } from '../ledger/conditions.ts';
import { spentToday } from '../ledger/days.ts';
import { jobs, runners, type ScopeRow, scopes } from '../ledger/schema.ts';
import { leftToday } from '../ledger/slots.ts';
import { type JobView, Problem, type ScopeView } from '../protocol/views.ts';
import { IssueState, Lane } from '../protocol/vocabulary.ts';
import { isEmpty } from '../workflow/budget.ts';
import type { Handlers } from './handler.ts';
import { requireScope } from './scopes.ts';
import { jobViews } from './views.ts';

interface Tally {
  scope: string;
  lane: Lane;
  state: IssueState;
  open: number;
  issues: number;
}

interface Reading {
  scope: ScopeRow;
  doing: Activity;
  spent: { usd: number; tokens: number };
  left: { usd: number; tokens: number };
}

const LAST_EVENT = sql<number>`(SELECT coalesce(max(id), 0) FROM events)`;

export const statusHandlers: Handlers<'status' | 'runners'> = {
  async status(run, { scope: name }) {
    const { ledger, now } = run;
    const readings = await ledger.db
      .select({
        scope: scopes,
        doing: activity(now),
        spent: { usd: spentToday('usd', now), tokens: spentToday('tokens', now) },
        left: { usd: leftToday('usd', now), tokens: leftToday('tokens', now) },
        lastEvent: LAST_EVENT,
      })
      .from(scopes)
      .where(and(eq(scopes.active, true), name ? eq(scopes.name, name) : undefined))
      .orderBy(scopes.name);
    if (name && readings.length === 0) await requireScope(run, name);

    const running = await jobViews(ledger, sql`${liveJob} AND jobs.state IN ('running', 'finishing')`);
    const tallies = await ledger.db.all<Tally>(sql`SELECT scope, lane, state, open, sum(issues) AS issues
      FROM repos CROSS JOIN tallies ON tallies.repo_id = repos.id WHERE repos.listed GROUP BY scope, lane, state, open`);
    const views = readings.map((reading) => {
      const own = <Row extends { scope: string }>(rows: Row[]): Row[] =>
        rows.filter(({ scope }) => scope === reading.scope.name);
      return scopeView(reading, own(tallies), own(running));
    });
    for (const view of views) view.busy ||= await isAboutToAdmit(run, view);

    // These reads are not one snapshot. If anything changed between them, nothing can be called idle.
    const { last } = await ledger.db.get<{ last: number }>(sql`SELECT ${LAST_EVENT} AS last`);
    if (readings.some(({ lastEvent }) => lastEvent !== last)) for (const view of views) view.busy = true;
    return { scopes: views, lastEvent: last };
  },

  async runners({ ledger: { db }, now }) {
    const all = await db.select().from(runners).orderBy(runners.name);
    const load = await db
      .select({ runner: jobs.runnerId, jobs: count() })
      .from(jobs)
      .where(sql`${liveJob} AND state IN ('running', 'finishing')`)
      .groupBy(jobs.runnerId);
    return {
      runners: all.map(({ id, name, advert, seenAt }) => {
        const held = load.find(({ runner }) => runner === id)?.jobs ?? 0;
        return { ...advert, name, seenAt, online: seenAt > onlineSince(now), jobs: held };
      }),
    };
  },
};

async function isAboutToAdmit(run: Invocation, { name, stopped }: ScopeView): Promise<boolean> {
  if (stopped || !run.affords(10, 0)) return false;
  const { issues, untriaged } = await nextToAdmit(run.ledger, name, run.now);
  return issues.length > 0 || untriaged !== null;
}

function scopeView(reading: Reading, tallies: Tally[], running: JobView[]): ScopeView {
  const { scope, doing, spent, left } = reading;
  const { settings } = scope;
  const total = (which: (tally: Tally) => boolean): number =>
    tallies.filter(which).reduce((sum, { issues }) => sum + issues, 0);
  const states = IssueState.options.map((state) => [
    state,
    total((t) => t.state === state && (t.open === 1 || state === 'done')),
  ]);
  const lanes = Lane.options.map((lane) => [lane, total((t) => t.lane === lane && t.open === 1)]);
  const broke = running.length === 0 && isEmpty({ ...left, running: 0 });
  const hasJobs = !scope.dryRun && (running.length > 0 || (doing.awaitingRunner && !broke));
  return {
    name: scope.name,
    repos: doing.repos,
    run: { id: scope.runId, startedAt: scope.runStartedAt, completedAt: scope.runCompletedAt },
    stopped: scope.stopped,
    cycles: scope.cycle,
    syncing: doing.syncing,
    busy: hasJobs || doing.attending || doing.writing,
    held: heldBy(reading, broke),
    problems: [
      ...doing.troubles.map((trouble) => Problem.parse(JSON.parse(trouble))),
      ...doing.paused.map((repo): Problem => ({
        kind: 'paused',
        message: `${repo} is paused: ${MOST_FAILED_IN_ROW} issues failed in a row. See why, then: sluice resume ${scope.name}`,
      })),
    ],
    states: Object.fromEntries(states) as ScopeView['states'],
    lanes: Object.fromEntries(lanes) as ScopeView['lanes'],
    maxParallel: scope.maxParallel,
    running,
    today: { ...spent, budgetUsd: settings.daily_budget_usd, tokenBudget: settings.daily_token_budget },
  };
}

function heldBy({ scope, doing }: Reading, broke: boolean): ScopeView['held'] {
  const { tags, max_open_prs } = scope.settings;
  const tagged = tags.length > 0 ? ` with the tags ${tags.join(', ')}` : '';
  const unserved = scope.dryRun ? [] : doing.unserved;
  const all = [
    ['limit', doing.atLimit.length > 0, `${doing.atLimit.join(', ')} reached --limit ${scope.startLimit}.`],
    [
      'open-prs',
      doing.atOpenPulls.length > 0,
      `${doing.atOpenPulls.join(', ')} reached max_open_prs (${max_open_prs}). Merge or close some.`,
    ],
    [
      'budget',
      broke && doing.awaitingRunner,
      "Today's budget is used (daily_budget_usd or daily_token_budget). Work goes on after 00:00 UTC.",
    ],
    [
      'outage',
      doing.inOutage.length > 0,
      `${doing.inOutage.join(', ')} starts nothing new until an issue that met an outage gets through.`,
    ],
    ['runner', unserved.length > 0, `No runner${tagged} can run ${unserved.join(' or ')} at present.`],
  ] as const;
  return all.filter(([, applies]) => applies).map(([by, , message]) => ({ by, message }));
}
