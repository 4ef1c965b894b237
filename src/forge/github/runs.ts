// Which of a commit's check runs count. GitHub keeps those of every run of a workflow, however many came after it.
import * as z from 'zod';
import { Text, Time } from '../../host/payloads.ts';
import { detailOf } from '../common.ts';
import type { Check } from '../forge.ts';

export const CheckRun = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  conclusion: Text,
  html_url: Text,
  output: z.object({ title: Text, summary: Text }),
  app: z.object({ slug: Text }).nullish(),
  check_suite: z.object({ id: z.number() }).nullish(),
});
export type CheckRun = z.infer<typeof CheckRun>;

/** One run of a GitHub Actions workflow. Its jobs are the check runs of its suite. */
export const WorkflowRun = z.object({
  id: z.number(),
  name: Text,
  workflow_id: z.number(),
  event: z.string(),
  check_suite_id: z.number().optional(),
  status: Text,
  conclusion: Text,
  html_url: Text,
  /** Moves when it is run again. */
  run_started_at: Time.nullish(),
});
export type WorkflowRun = z.infer<typeof WorkflowRun>;

/** Whatever is not named here is a failure. */
const CONCLUSIONS: Record<string, Check['state']> = {
  success: 'success',
  neutral: 'skipped',
  skipped: 'skipped',
  cancelled: 'cancelled',
  stale: 'cancelled',
  action_required: 'needs-approval',
};

function stateOf({ status, conclusion }: CheckRun | WorkflowRun): Check['state'] {
  if (status === 'completed') return CONCLUSIONS[conclusion] ?? 'failure';
  // `waiting` is for the reviewers of a deployment's environment.
  return status === 'waiting' || status === 'action_required' ? 'needs-approval' : 'pending';
}

const isUnfinished = (run: CheckRun | WorkflowRun): boolean => ['pending', 'needs-approval'].includes(stateOf(run));
const isJob = ({ app }: CheckRun): boolean => app?.slug === 'github-actions';
const areNamesakes = (a: CheckRun, b: CheckRun): boolean => a !== b && a.name === b.name && a.app?.slug === b.app?.slug;

/** Whether the commit's workflow runs could change what is done next. Reading them costs a call. */
export function needsWorkflowRuns(runs: CheckRun[], forMerge: boolean): boolean {
  const mayBeReplaced = (job: CheckRun): boolean => ['failure', 'cancelled', 'needs-approval'].includes(stateOf(job));
  if (runs.filter(isJob).some(mayBeReplaced)) return true;
  return forMerge && !runs.some((run) => stateOf(run) === 'pending');
}

/** A workflow run with its jobs. */
type Workflow = WorkflowRun & { jobs: CheckRun[] };

/** `workflowRuns` is empty if they were not read, or could not be. */
export function currentChecks(runs: CheckRun[], workflowRuns: WorkflowRun[]): Check[] {
  const oldestFirst = workflowRuns
    .toSorted((a, b) => (a.run_started_at ?? 0) - (b.run_started_at ?? 0) || a.id - b.id)
    .map((each) => ({
      ...each,
      jobs: runs.filter((run) => isJob(run) && run.check_suite?.id === each.check_suite_id),
    }));
  const reported = runs.flatMap((run): Check[] => {
    const own = oldestFirst.find(({ jobs }) => jobs.includes(run));
    const state = own ? stateOfJob(run, own, oldestFirst) : stateAmong(run, runs);
    const detail = detailOf(run.output.title, run.output.summary, run.html_url);
    // A job of GitHub Actions has the id of its check run.
    return state ? [{ name: run.name, state, detail, logId: isJob(run) ? run.id : null }] : [];
  });
  const unreported = oldestFirst
    .filter((each) => isUnreported(each, oldestFirst))
    .map((each): Check => ({ name: each.name, state: stateOf(each), detail: each.html_url, logId: null }));
  return [...reported, ...unreported];
}

const repeats = (a: Workflow, b: Workflow): boolean => a.workflow_id === b.workflow_id && a.event === b.event;
const laterRuns = (own: Workflow, all: Workflow[]): Workflow[] =>
  all.slice(all.indexOf(own) + 1).filter((other) => repeats(other, own));

/** Null if another job has replaced it. */
function stateOfJob(job: CheckRun, own: Workflow, all: Workflow[]): Check['state'] | null {
  const later = laterRuns(own, all);
  if (later.some(({ jobs }) => jobs.some((other) => areNamesakes(other, job)))) return null;
  // A job's check run appears only when its turn comes.
  const replacement = later.findLast(isUnfinished);
  if (replacement) return stateOf(replacement);
  if (stateOf(job) !== 'cancelled') return stateOf(job);

  // A matrix that is cancelled early keeps a name that no later job has. And the runs of one workflow for a push and
  // for its pull request often cancel each other.
  const ranElsewhere = all
    .filter((other) => other.workflow_id === own.workflow_id && other.event !== own.event)
    .some(({ jobs }) =>
      jobs.some((other) => areNamesakes(other, job) && !['cancelled', 'skipped'].includes(stateOf(other))),
    );
  return ranElsewhere || later.some(({ jobs }) => jobs.length > 0) ? null : 'cancelled';
}

/** For a run of no known workflow. Two workflows may each have a job of one name, so no job's verdict is dropped. */
function stateAmong(run: CheckRun, runs: CheckRun[]): Check['state'] | null {
  const replaceable = !isJob(run) || stateOf(run) === 'cancelled';
  return replaceable && runs.some((other) => other.id > run.id && areNamesakes(other, run)) ? null : stateOf(run);
}

/** Whether a workflow run has more to come, or never began, and no job shows that. */
function isUnreported(own: Workflow, all: Workflow[]): boolean {
  if (laterRuns(own, all).length > 0) return false;
  const others = all.filter((other) => other !== own && other.workflow_id === own.workflow_id);
  if (isUnfinished(own)) return !own.jobs.some(isUnfinished);
  return (
    stateOf(own) === 'cancelled' && own.jobs.length === 0 && others.every((other) => stateOf(other) === 'cancelled')
  );
}
