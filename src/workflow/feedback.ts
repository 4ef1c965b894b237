// What a pull request needs an answer to. It is worked out anew from each reading, so whatever has been mended,
// withdrawn or answered in the meantime is simply not there.
import { millis, SECOND } from '../protocol/duration.ts';
import type { Feedback } from '../protocol/job.ts';
import { GATES_STATUS } from '../protocol/labels.ts';
import { clip, sameName, tail } from '../protocol/text.ts';
import type { CheckReport, PullFeedback, Transition } from './events.ts';
import { openGate, rejectionOf } from './selectors.ts';
import type { AgentTask, Head } from './state.ts';

/** Forgejo reports a conflict while it is still checking, so one must last to count. */
const CONFLICT_SETTLE_MS = 5 * SECOND;
const TEXT_LIMIT = 30_000;

const OUTSTANDING = ['pending', 'needs-approval', 'cancelled', 'unreadable'] as const;
type Outstanding = (typeof OUTSTANDING)[number];

export interface CiStatus {
  /** `none` is never green: a head without checks may be one whose CI has not started. */
  ci: 'none' | 'pending' | 'green' | 'red';
  /** While `ci` is pending, the state of the checks that keep it so. Those that are running come first. */
  outstanding: Outstanding | null;
  failing: CheckReport[];
  /** Identifies the set of checks, so that a new one restarts the settling time. */
  names: string;
}

export function ciStatus(all: CheckReport[], required: string[]): CiStatus {
  const reported = all.filter(({ name }) => name !== GATES_STATUS);
  const checks =
    required.length > 0 ? reported.filter(({ name }) => required.some((each) => sameName(each, name))) : reported;
  const failing = checks.filter(({ state }) => state === 'failure');
  const passed = checks.filter(({ state }) => state === 'success');
  const names = JSON.stringify(checks.map(({ name }) => name).toSorted());

  if (failing.length > 0) return { ci: 'red', outstanding: null, failing, names };

  // A required check that has not reported may belong to a workflow that awaits approval, under the workflow's name.
  const missing = required.some((each) => !checks.some(({ name }) => sameName(each, name)));
  const hidingOthers = reported.filter(
    ({ state }) => state === 'unreadable' || (missing && state === 'needs-approval'),
  );
  const outstanding = OUTSTANDING.find((each) => [...checks, ...hidingOthers].some(({ state }) => state === each));
  if (outstanding) return { ci: 'pending', outstanding, failing, names };
  const complete = required.every((each) => passed.some(({ name }) => sameName(each, name)));
  return { ci: passed.length > 0 && complete ? 'green' : 'none', outstanding: null, failing, names };
}

/** Until when a run that replaces the cancelled ones may still be on its way. */
export const replacementDueBy = ({ settings }: Transition, { cancelledSince }: Head): number =>
  cancelledSince === null ? 0 : cancelledSince + millis(settings.ci_settle);

/** `fix` is the fix that is already in line, if any. With no `reading`, only what the ledger knows is counted. */
export function feedbackFor(
  transition: Transition,
  fix: AgentTask | null,
  reading: PullFeedback | null,
): Pick<AgentTask, 'feedback' | 'reviewIds'> {
  const { state, settings } = transition;
  const feedback: Feedback[] = [];

  const rejection = rejectionOf(state.change);
  if (rejection) feedback.push({ source: rejection.gate, text: rejection.objections });

  const { failing } = ciStatus(reading?.checks ?? [], settings.required_checks);
  const reports = failing.map(({ name, detail }) => `Check "${name}" failed.\n${tail(detail, 8000)}`);
  if (reports.length > 0) feedback.push({ source: 'ci', text: clip(reports.join('\n\n'), TEXT_LIMIT) });

  const requests = reading?.changeRequests.filter(({ id }) => !state.change.pull?.answeredReviews.includes(id)) ?? [];
  for (const { text } of requests) feedback.push({ source: 'reviewer', text: clip(text, TEXT_LIMIT) });

  if (reading && conflictBarsMerge(transition))
    feedback.push({ source: 'conflict', text: 'The branch conflicts with its base.' });

  if (feedback.length === 0 && (guidanceCallsForFix(transition) || fix?.guidance))
    feedback.push({ source: 'reviewer', text: 'A maintainer asked for another pass; follow their guidance.' });
  return { feedback, reviewIds: requests.map(({ id }) => id) };
}

export function guidanceCallsForFix({ state, settings }: Transition): boolean {
  const gateTakesIt = state.guidanceIsForGate && settings.workflow === 'gated' && openGate(state.change);
  return state.guidance !== null && !gateTakesIt;
}

/** A conflict is worth an agent only once it is all that keeps Sluice from merging. */
function conflictBarsMerge({ state: { change }, settings, now }: Transition): boolean {
  const since = change.head?.conflictSince ?? Infinity;
  return now >= since + CONFLICT_SETTLE_MS && settings.merge === 'auto' && !openGate(change);
}

export const answers = ({ feedback }: Pick<AgentTask, 'feedback'>, source: Feedback['source']): boolean =>
  feedback.some((each) => each.source === source);

/** For a fix that has been pushed. */
export function markAnswered({ state: { counters, change } }: Transition, fix: AgentTask): void {
  if (answers(fix, 'ci')) counters.ciFixes += 1;
  if (answers(fix, 'conflict')) counters.conflictFixes += 1;
  if (fix.reviewIds.length > 0) counters.reviewFixes += 1;
  change.pull?.answeredReviews.push(...fix.reviewIds);
}
