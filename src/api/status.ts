import { readActivity, readLastEvent, readTallies, type ScopeReading, type Tally } from '../ledger/activity.ts';
import { MOST_FAILED_IN_ROW } from '../ledger/conditions.ts';
import { listRunners, listStartedJobs } from '../ledger/lists.ts';
import { SHARED_DAILY_BUDGET } from '../protocol/settings.ts';
import { type JobView, Problem, type ScopeView } from '../protocol/views.ts';
import { IssueState, Lane } from '../protocol/vocabulary.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { nextToAdmit } from '../scheduler/admit.ts';
import { exhausted } from '../scheduler/budget.ts';
import { holdsOn } from '../scheduler/holds.ts';
import type { Handlers } from './handler.ts';
import { requireScope } from './scopes.ts';

export const statusHandlers: Handlers<'status' | 'runners'> = {
  async status(run, { scope: name }) {
    const { ledger, now } = run;
    const readings = await readActivity(ledger, name, now);
    if (name && readings.length === 0) await requireScope(run, name);

    const running = await listStartedJobs(ledger);
    const tallies = await readTallies(ledger);
    const views = readings.map((reading) => {
      const own = <Row extends { scope: string }>(rows: Row[]): Row[] =>
        rows.filter(({ scope }) => scope === reading.scope.name);
      return scopeView(reading, own(tallies), own(running));
    });
    for (const view of views) view.busy ||= await isAboutToAdmit(run, view);

    // These reads are not one snapshot. If anything changed between them, nothing can be called idle.
    const last = await readLastEvent(ledger);
    if (readings.some(({ lastEvent }) => lastEvent !== last)) for (const view of views) view.busy = true;
    return { scopes: views, lastEvent: last };
  },

  runners: async ({ ledger, now }) => ({ runners: await listRunners(ledger, now) }),
};

async function isAboutToAdmit(run: Invocation, { name, stopped }: ScopeView): Promise<boolean> {
  if (stopped || !run.affords(10, 0)) return false;
  const { ids, untriaged } = await nextToAdmit(run, name);
  return ids.length > 0 || untriaged !== null;
}

function scopeView(reading: ScopeReading, tallies: Tally[], running: JobView[]): ScopeView {
  const { scope, activity, budgets } = reading;
  const total = (which: (tally: Tally) => boolean): number =>
    tallies.filter(which).reduce((sum, { issues }) => sum + issues, 0);
  const states = IssueState.options.map((state) => [
    state,
    total((t) => t.state === state && (t.open === 1 || state === 'done')),
  ]);
  const lanes = Lane.options.map((lane) => [lane, total((t) => t.lane === lane && t.open === 1)]);
  const canStart = activity.awaitingPush || (activity.awaitingAgent && !exhausted(budgets));
  const hasJobs = !scope.dryRun && (running.length > 0 || canStart);
  return {
    name: scope.name,
    repos: activity.repos,
    run: { id: scope.runId, startedAt: scope.runStartedAt, completedAt: scope.runCompletedAt },
    stopped: scope.stopped,
    cycles: scope.cycle,
    syncing: activity.syncing,
    busy: hasJobs || activity.reconciling || activity.writing,
    held: holdsOn(reading, running.length > 0),
    problems: [
      ...activity.troubles.map((trouble) => Problem.parse(JSON.parse(trouble))),
      ...activity.paused.map((repo): Problem => ({
        kind: 'paused',
        message: `${repo} is paused: ${MOST_FAILED_IN_ROW} issues failed in a row. See why, then: sluice resume ${scope.name}`,
      })),
    ],
    states: Object.fromEntries(states) as ScopeView['states'],
    lanes: Object.fromEntries(lanes) as ScopeView['lanes'],
    maxParallel: scope.maxParallel,
    running,
    today: todayView(reading),
  };
}

function todayView({ scope, spent, budgets }: ScopeReading): ScopeView['today'] {
  const { daily_budget_usd: ownUsd, daily_token_budget: ownTokens } = scope.settings;
  return {
    ...spent,
    budgetUsd: ownUsd ?? SHARED_DAILY_BUDGET.usd,
    tokenBudget: ownTokens ?? SHARED_DAILY_BUDGET.tokens,
    sharedUsd: ownUsd === undefined ? budgets.usd.spent : null,
    sharedTokens: ownTokens === undefined ? budgets.tokens.spent : null,
  };
}
