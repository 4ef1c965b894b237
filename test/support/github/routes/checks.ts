import { shaped } from '../openapi/description.ts';
import { checkRunsOf, postStatus, statusesOf } from '../pulls.ts';
import * as render from '../render.ts';
import { found, invalid, type Repo } from '../state.ts';
import { ok, paged, type Call, type Routes } from './route.ts';

const fieldsOf = ({ id, state, context, description }: Repo['statuses'][number]) => ({
  id,
  state,
  context,
  description: description ?? null,
});

function combinedStatus(call: Call) {
  const statuses = statusesOf(call.repo, call.params.ref!);
  const has = (...states: string[]) => statuses.some(({ state }) => states.includes(state));
  const state = has('failure', 'error') ? 'failure' : has('pending') || !has('success') ? 'pending' : 'success';
  return paged(call, statuses, (page) =>
    shaped('combined-commit-status', {
      state,
      sha: call.params.ref,
      total_count: statuses.length,
      statuses: page.map((status) => shaped('simple-commit-status', fieldsOf(status))),
    }),
  );
}

function createStatus({ hub, repo, params, body }: Call) {
  if (body.description?.length > 140) throw invalid('Status', 'description is too long (maximum is 140 characters)');
  return ok(shaped('status', fieldsOf(postStatus(hub, repo, { ...body, sha: params.sha }))), 201);
}

function checkRuns(call: Call) {
  const runs = checkRunsOf(call.repo, call.params.ref!).reverse();
  return paged(call, runs, (page) => ({
    total_count: runs.length,
    check_runs: page.map((run) => render.checkRun(call.hub, call.repo, run)),
  }));
}

function workflowRuns(call: Call) {
  const runs = call.repo.workflowRuns.filter(({ sha }) => sha === (call.params.head_sha ?? sha)).reverse();
  return paged(call, runs, (page) => ({
    total_count: runs.length,
    workflow_runs: page.map((run) => render.workflowRun(call.hub, call.repo, run)),
  }));
}

function jobLog({ hub, repo, params }: Call) {
  const run = found(repo.checkRuns.find(({ id, log }) => id === Number(params.job_id) && log !== undefined));
  return { status: 302, headers: { location: `${hub.origin}/_logs/${repo.id}/${run.id}` } };
}

export const checkRoutes: Routes = {
  'repos/get-combined-status-for-ref': ['statuses', combinedStatus],
  'repos/create-commit-status': ['statuses', createStatus],
  'checks/list-for-ref': ['checks', checkRuns],
  'actions/list-workflow-runs-for-repo': ['actions', workflowRuns],
  'actions/download-job-logs-for-workflow-run': ['actions', jobLog],
};
