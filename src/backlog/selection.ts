import type { Settings } from '../protocol/settings.ts';
import type { Reason } from '../protocol/reasons.ts';
import { sameName } from '../protocol/text.ts';
import type { Lane, Tier } from '../protocol/vocabulary.ts';
import { laneOf, namesFor, notNowLabel, tierOf } from './lanes.ts';

interface Candidate {
  labels: string[];
  author: string;
  assignees: string[];
  milestone: string | null;
}

export interface Placement {
  lane: Lane;
  tier: Tier | null;
  /** The scope's filters or a "not now" label leave it out, so not even triage looks at it. */
  filtered: boolean;
  /** Why Sluice leaves it alone; null if it is Sluice's to take. */
  skipReason: Reason | null;
}

export function place(issue: Candidate, settings: Settings): Placement {
  const lane = laneOf(issue.labels, settings);
  const filter = failedFilter(issue, settings) ?? putOff(issue, lane, settings);
  const skipReason = filter ?? outOfLane(lane, settings) ?? takenByPerson(issue, settings);
  return { lane, tier: tierOf(issue.labels, settings.labels), filtered: filter !== null, skipReason };
}

/** Raise this when the same labels or text come to mean something else. Every ledger then reads its issues again. */
const RULES_VERSION = 1;

/** Changes when the same issue could be placed differently, which calls for a rescan. */
export function selectionKey(settings: Settings): string {
  const { select, label, exclude_label, milestone, author, assignee, labels, triage } = settings;
  return JSON.stringify([RULES_VERSION, select, label, exclude_label, milestone, author, assignee, labels, triage]);
}

const among = (names: string[], name: string): boolean => names.some((each) => sameName(each, name));

function failedFilter(issue: Candidate, settings: Settings): Reason | null {
  const missing = settings.label.find((name) => !among(issue.labels, name));
  if (missing) return { code: 'lacks-label', label: missing };
  const excluded = settings.exclude_label.find((name) => among(issue.labels, name));
  if (excluded) return { code: 'excluded-label', label: excluded };
  if (settings.milestone && !sameName(settings.milestone, issue.milestone ?? ''))
    return { code: 'other-milestone', wanted: settings.milestone };
  if (settings.author.length > 0 && !among(settings.author, issue.author))
    return { code: 'other-author', by: issue.author };
  if (settings.assignee.length > 0 && !issue.assignees.some((name) => among(settings.assignee, name)))
    return { code: 'other-assignee', wanted: settings.assignee };
  return null;
}

/** As between lanes, the more careful label wins, so this outweighs `headless`. The lanes for people keep their reasons. */
function putOff({ labels }: Candidate, lane: Lane, settings: Settings): Reason | null {
  const label = lane === 'headless' || lane === 'untriaged' ? notNowLabel(labels, settings) : undefined;
  return label ? { code: 'not-now', label } : null;
}

function outOfLane(lane: Lane, settings: Settings): Reason | null {
  if (lane === 'headless') return null;
  const [label = 'headless'] = namesFor('headless', settings.labels);
  return lane === 'interactive' ? { code: lane } : { code: lane, label };
}

function takenByPerson(issue: Candidate, settings: Settings): Reason | null {
  const people = issue.assignees.filter((name) => !among(settings.assignee, name));
  return people.length > 0 ? { code: 'assigned', to: people } : null;
}
