import type { IssueState } from '../protocol/vocabulary.ts';
import type { Facts } from './events.ts';

export interface Standing {
  state: Extract<IssueState, 'queued' | 'waiting' | 'surfaced' | 'skipped'>;
  reason: string;
}

/** Where the facts alone put an issue. */
export function standing(facts: Pick<Facts, 'open' | 'lane' | 'aside' | 'named' | 'openBlockers'>): Standing {
  if (!facts.open) return { state: 'skipped', reason: 'The issue is closed.' };
  if (facts.aside !== null && !facts.named)
    return { state: facts.lane === 'interactive' ? 'surfaced' : 'skipped', reason: facts.aside };
  if (facts.openBlockers.length > 0)
    return { state: 'waiting', reason: blockedBy(facts.openBlockers.map((number) => `#${number}`)) };
  return { state: 'queued', reason: 'Waiting for its turn.' };
}

export const blockedBy = (blockers: string[]): string =>
  `Blocked by ${blockers.join(', ')}. It starts when ${blockers.length > 1 ? 'they close' : 'that closes'}.`;
