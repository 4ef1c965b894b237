// The ledger's totals in Prometheus's text format.
import type { Invocation } from '../runtime/invocation.ts';
import { Problem, type RunnerView, ScopeView } from '../protocol/views.ts';
import { authorize } from './auth.ts';
import { handlers } from './handlers.ts';

type Sample = [labels: Record<string, string>, value: number];

const HELD_BY = ScopeView.shape.held.element.shape.by.options;

export async function metrics(run: Invocation, request: Request): Promise<Response> {
  const caller = await authorize(run, request, 'admin');
  const { runners } = await handlers.runners(run, {}, caller);
  const { scopes } = await handlers.status(run, {}, caller);
  return new Response([...scopeGauges(scopes), ...runnerGauges(runners)].join(''), {
    headers: { 'content-type': 'text/plain; version=0.0.4; charset=utf-8', 'cache-control': 'no-store' },
  });
}

export function gauge(name: string, help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${escaped(text)}"`);
    return `sluice_${name}{${pairs.join(',')}} ${value}\n`;
  });
  return `# HELP sluice_${name} ${help}\n# TYPE sluice_${name} gauge\n${lines.join('')}`;
}

const escaped = (text: string): string => text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');

function scopeGauges(scopes: ScopeView[]): string[] {
  const each = (value: (scope: ScopeView) => number | boolean): Sample[] =>
    scopes.map((scope) => [{ scope: scope.name }, Number(value(scope))]);
  const by = (label: string, values: (scope: ScopeView) => Record<string, number>): Sample[] =>
    scopes.flatMap((scope) =>
      Object.entries(values(scope)).map(([key, value]): Sample => [{ scope: scope.name, [label]: key }, value]),
    );
  const problems = by('kind', (scope) =>
    tally(
      Problem.shape.kind.options,
      scope.problems.map(({ kind }) => kind),
    ),
  );
  const held = by('by', (scope) =>
    tally(
      HELD_BY,
      scope.held.map((hold) => hold.by),
    ),
  );
  return [
    gauge(
      'issues',
      'Open issues by state; done includes closed ones.',
      by('state', (s) => s.states),
    ),
    gauge(
      'lane_issues',
      'Open issues by lane.',
      by('lane', (s) => s.lanes),
    ),
    gauge(
      'repositories',
      'Repositories in the scope.',
      each((s) => s.repos),
    ),
    gauge(
      'jobs_running',
      'Jobs that are running or finishing.',
      each((s) => s.running.length),
    ),
    gauge(
      'max_parallel',
      'The most agents that may run at once.',
      each((s) => s.maxParallel),
    ),
    gauge(
      'spent_today_usd',
      'Dollars spent by jobs that ended in this UTC day.',
      each((s) => s.today.usd),
    ),
    gauge(
      'daily_budget_usd',
      'Dollars allowed per UTC day, alone or together with other scopes.',
      each((s) => s.today.budgetUsd),
    ),
    gauge(
      'daily_budget_used_usd',
      'Dollars spent of that budget, by every scope that draws on it.',
      each((s) => s.today.sharedUsd ?? s.today.usd),
    ),
    gauge(
      'spent_today_tokens',
      'Tokens used by jobs that ended in this UTC day.',
      each((s) => s.today.tokens),
    ),
    gauge(
      'daily_budget_tokens',
      'Tokens allowed per UTC day, alone or together with other scopes.',
      each((s) => s.today.tokenBudget),
    ),
    gauge(
      'daily_budget_used_tokens',
      'Tokens used of that budget, by every scope that draws on it.',
      each((s) => s.today.sharedTokens ?? s.today.tokens),
    ),
    gauge(
      'daily_budget_shared',
      '1 if the scope draws on the shared budget.',
      by('unit', ({ today }) => ({
        usd: Number(today.sharedUsd !== null),
        tokens: Number(today.sharedTokens !== null),
      })),
    ),
    gauge(
      'stopped',
      '1 if the scope is stopped.',
      each((s) => s.stopped),
    ),
    gauge(
      'busy',
      '1 if something will still happen without a person.',
      each((s) => s.busy),
    ),
    gauge('problems', 'Problems by kind.', problems),
    gauge('held', '1 if queued issues do not start for this cause.', held),
  ];
}

/** Every key is present, so that a series falls to zero instead of vanishing. */
const tally = (keys: readonly string[], found: string[]): Record<string, number> =>
  Object.fromEntries(keys.map((key) => [key, found.filter((each) => each === key).length]));

function runnerGauges(runners: RunnerView[]): string[] {
  // Runners that share a token share its name, so only the id tells their series apart.
  const each = (value: (runner: RunnerView) => number | boolean): Sample[] =>
    runners.map((runner) => [{ runner: runner.name, id: runner.id }, Number(value(runner))]);
  return [
    gauge(
      'runner_online',
      '1 if the runner has called lately.',
      each((r) => r.online),
    ),
    gauge(
      'runner_slots',
      'Agents that the runner can run at once.',
      each((r) => r.slots),
    ),
    gauge(
      'runner_jobs',
      'Jobs that the runner is running or finishing.',
      each((r) => r.jobs),
    ),
  ];
}
