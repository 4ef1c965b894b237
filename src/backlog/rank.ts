import { counted } from '../protocol/text.ts';
import type { Tier } from '../protocol/vocabulary.ts';

/**
 * Urgency is the first sort key: the tier's number (5 for none), plus this for an issue not yet begun. Within one
 * urgency repositories take turns; then come score, unblocks and age.
 */
export const NEW_WORK = 10;
/** Triage goes after work in progress and before any new issue. */
export const TRIAGE_URGENCY = NEW_WORK - 1;

interface Ranked {
  urgency: number;
  tier: Tier | null;
  score: number;
  unblocks: number;
  createdAt: number;
}

export const UNSCORED = -1;

export function explainRank({ urgency, tier, score, unblocks, createdAt }: Ranked): string {
  return [
    urgency < NEW_WORK && 'in progress',
    tier ?? 'no tier',
    score !== UNSCORED && `score ${score}`,
    unblocks > 0 && `unblocks ${counted(unblocks, 'issue')}`,
    `opened ${new Date(createdAt).toISOString().slice(0, 10)}`,
  ]
    .filter(Boolean)
    .join(', ');
}
