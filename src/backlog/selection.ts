import type { Settings } from '../protocol/settings.ts';
import { sameName } from '../protocol/text.ts';
import type { Lane, Tier } from '../protocol/vocabulary.ts';
import { laneOf, namesFor, tierOf } from './lanes.ts';

interface Candidate {
  labels: string[];
  author: string;
  assignees: string[];
  milestone: string | null;
}

export interface Placement {
  lane: Lane;
  tier: Tier | null;
  /** The scope's filters leave it out, so not even triage looks at it. */
  filtered: boolean;
  /** Why Sluice leaves it alone; null if it is Sluice's to take. */
  aside: string | null;
}

export function place(issue: Candidate, settings: Settings): Placement {
  const lane = laneOf(issue.labels, settings);
  const filter = failedFilter(issue, settings);
  const aside = filter ?? outOfLane(lane, settings) ?? takenByPerson(issue, settings);
  return { lane, tier: tierOf(issue.labels, settings.labels), filtered: filter !== null, aside };
}

/** Changes when the same issue could be placed differently, which calls for a rescan. */
export function selectionKey(settings: Settings): string {
  const { select, label, exclude_label, milestone, author, assignee, labels, triage } = settings;
  return JSON.stringify([select, label, exclude_label, milestone, author, assignee, labels, triage]);
}

const among = (names: string[], name: string): boolean => names.some((each) => sameName(each, name));

function failedFilter(issue: Candidate, settings: Settings): string | null {
  const missing = settings.label.find((name) => !among(issue.labels, name));
  if (missing) return `Lacks the label ${missing}, which this scope asks for.`;
  const excluded = settings.exclude_label.find((name) => among(issue.labels, name));
  if (excluded) return `Has the label ${excluded}, which this scope excludes.`;
  if (settings.milestone && !sameName(settings.milestone, issue.milestone ?? ''))
    return `Not in the milestone ${settings.milestone}.`;
  if (settings.author.length > 0 && !among(settings.author, issue.author))
    return `Opened by ${issue.author}, whom this scope's author filter does not name.`;
  if (settings.assignee.length > 0 && !issue.assignees.some((name) => among(settings.assignee, name)))
    return `Not assigned to ${settings.assignee.join(' or ')}.`;
  return null;
}

function outOfLane(lane: Lane, settings: Settings): string | null {
  const [headless] = namesFor('headless', settings.labels);
  return {
    headless: null,
    interactive: 'Labelled for live work with a person.',
    consult: `Needs a person first. Leave only the ${headless} label when it is ready.`,
    untriaged: `Has no lane. Add the ${headless} label to queue it.`,
  }[lane];
}

function takenByPerson(issue: Candidate, settings: Settings): string | null {
  const people = issue.assignees.filter((name) => !among(settings.assignee, name));
  return people.length > 0 ? `Assigned to ${people.join(', ')}. Unassign it to queue it.` : null;
}
