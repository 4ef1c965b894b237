// An MCP client is an agent with tools, so text that has not passed the trust gate is kept from it.
import type { EventView, IssueView, JobView, Problem, ScopeView, IssueHistory } from '../../../src/protocol/views.ts';

type ScreenedIssue = Omit<IssueView, 'title' | 'clearedTitle'> & { title: string | null; unvettedTitle?: string };
type Untitled<View> = Omit<View, 'title'>;

/** The ledger's title follows the forge, so a stranger can still change it after an approval. */
export function screenIssue({ title, clearedTitle, ...rest }: IssueView, showUnvetted: boolean): ScreenedIssue {
  return { ...rest, title: clearedTitle, ...(showUnvetted && title !== clearedTitle && { unvettedTitle: title }) };
}

const screenJob = ({ title: _title, ...job }: JobView): Untitled<JobView> => job;

/** Triage reads strangers' issues, and its reason may repeat them. */
export const screenEvent = ({ title: _title, ...event }: EventView): Untitled<EventView> =>
  event.stage === 'triage' ? { ...event, reason: '', plainReason: '' } : event;

/** That kind may quote a triage run that failed. An issue's own trouble is in its reason too. */
const screenProblem = (problem: Problem): Problem =>
  problem.kind === 'issue'
    ? { ...problem, message: 'An issue or triage is held up. A person can see why: sluice status' }
    : problem;

export const screenScope = (view: ScopeView): object => ({
  ...view,
  problems: view.problems.map(screenProblem),
  running: view.running.map(screenJob),
});

export const screenHistory = (history: IssueHistory, showUnvetted: boolean): object => ({
  ...history,
  issue: screenIssue(history.issue, showUnvetted),
  jobs: history.jobs.map(screenJob),
  events: history.events.map(screenEvent),
});
