// Whether an issue is Sluice's to work on, going by what the tracker says alone.
import { relativeKey, shortKey } from '../protocol/keys.ts';
import type { Reason } from '../protocol/reasons.ts';
import type { IssueSnapshot, Transition } from './events.ts';
import { openPullOf } from './selectors.ts';
import type { PhaseOf } from './state.ts';

export type Hold = Pick<PhaseOf<'held'>, 'state' | 'reason'>;

/** Null if it may be worked on. The ledger's `state` column does the same for issues that have had no event. */
export function eligibility(issue: Omit<IssueSnapshot, 'labels' | 'digest' | 'closesOnMerge'>): Hold | null {
  if (!issue.open) return { state: 'skipped', reason: { code: 'closed' } };
  if (issue.skipReason && !issue.named)
    return { state: issue.lane === 'interactive' ? 'surfaced' : 'skipped', reason: issue.skipReason };
  return issue.openBlockers.length > 0 ? { state: 'waiting', reason: blockedBy(issue.openBlockers, issue) } : null;
}

export const holdOn = ({ state, issue }: Transition): Hold | null =>
  eligibility({ ...issue, named: issue.named || (state.named && openPullOf(state.change) !== null) });

export function blockedBy(keys: string[], { key, cycle }: Pick<IssueSnapshot, 'key' | 'cycle'>): Reason {
  if (!cycle) return { code: 'blocked', by: keys.map((blocker) => relativeKey(blocker, key)) };
  return {
    code: 'blocker-cycle',
    cycle: [shortKey(key), ...cycle.map(({ targetKey }) => relativeKey(targetKey, key))],
    ids: cycle.slice(1).map(({ source }) => source),
  };
}
