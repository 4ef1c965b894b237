// Pieces that several commands show.
import { costOfDay } from '../../../src/protocol/cost.ts';
import { formatDuration } from '../../../src/protocol/duration.ts';
import type { EventView, IssueView, JobView, ScopeView } from '../../../src/protocol/views.ts';
import { IssueState } from '../../../src/protocol/vocabulary.ts';
import type { Screen } from './output.ts';
import { type Column, STATE_STYLE, table } from './table.ts';
import { dollars, formatCost, grouped, issueName } from '../../../src/protocol/display.ts';

export const ISSUE_COLUMNS = {
  name: { title: 'ISSUE', cell: issueName },
  tier: { title: 'TIER', cell: (issue) => issue.tier },
  lane: { title: 'LANE', cell: (issue) => issue.lane },
  state: { title: 'STATE', cell: (issue) => issue.state, style: (issue) => STATE_STYLE[issue.state] },
  title: { title: 'TITLE', cell: (issue) => issue.title, shrinks: true },
  reason: { title: 'REASON', cell: (issue) => issue.reason, shrinks: true },
} satisfies Record<string, Column<IssueView>>;

/** `3 queued, 1 done`: the counts that are not zero. */
export function tally(counts: [name: string, count: number][]): string {
  const parts = counts.filter(([, count]) => count > 0).map(([name, count]) => `${grouped(count)} ${name}`);
  return parts.join(', ');
}

export const stateTally = ({ states }: ScopeView): string =>
  tally(IssueState.options.map((state) => [state, states[state]])) || 'no open issues';

/** Follows what a scope has spent, if other scopes have drawn on the same budget. */
function byOthers(shared: number | null, own: number, format: (amount: number) => string): string {
  return shared !== null && shared > own ? ` (and ${format(shared - own)} by other scopes)` : '';
}

const ofBudget = (shared: number | null): string => (shared === null ? 'of' : 'of the shared');

export function spendToday({ today }: ScopeView): string {
  const { usd, sharedUsd, budgetUsd, costIsPartial } = today;
  const spent = costIsPartial && usd === 0 ? 'an unknown amount' : formatCost(costOfDay(today));
  return `${spent} ${ofBudget(sharedUsd)} ${dollars(budgetUsd)} today${byOthers(sharedUsd, usd, dollars)}`;
}

export function tokensToday({ today: { tokens, sharedTokens, tokenBudget } }: ScopeView): string {
  return `${grouped(tokens)} ${ofBudget(sharedTokens)} ${grouped(tokenBudget)} tokens${byOthers(sharedTokens, tokens, grouped)}`;
}

/** Whatever keeps the scope from working at full speed. */
export const obstacles = ({ problems, held }: ScopeView): string[] =>
  [...problems, ...held].map(({ message }) => message);

export function runningTable(jobs: JobView[], now: number, screen: Screen): string[] {
  const columns: Column<JobView>[] = [
    { cell: issueName },
    { cell: (job) => (job.state === 'finishing' ? `${job.stage}, publishing` : job.stage), style: () => 'cyan' },
    { cell: (job) => job.harness },
    { cell: (job) => formatDuration(Math.max(0, now - (job.startedAt ?? now))) },
    { cell: (job) => (job.costUsd > 0 ? dollars(job.costUsd) : null) },
    { cell: (job) => job.title, shrinks: true },
  ];
  return table(jobs, columns, screen, '  ');
}

/** The reason, with the pull request's address unless the reason has it. */
export const withPull = ({ reason, prUrl }: Pick<EventView, 'reason' | 'prUrl'>): string =>
  prUrl && !reason.includes(prUrl) ? `${reason} ${prUrl}` : reason;
