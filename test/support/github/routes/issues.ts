import { sameName } from '../../../../src/protocol/text.ts';
import * as issues from '../issues.ts';
import * as render from '../render.ts';
import { invalid, type Issue } from '../state.ts';
import { inState, listed, ok, type Call, type Routes } from './route.ts';

const named = ({ hub, repo, params }: Call) => issues.issueOf(hub, repo, Number(params.issue_number));

/** `since` is taken as exclusive, the reading that is harder on a client. */
function* updatedAfter(byUpdate: Issue[], since: number, ascending: boolean) {
  let first = 0;
  for (let end = byUpdate.length; first < end;) {
    const middle = (first + end) >> 1;
    if (byUpdate[middle]!.updatedAt > since) end = middle;
    else first = middle + 1;
  }
  for (let step = 0; step < byUpdate.length - first; step++) yield byUpdate.at(ascending ? first + step : -1 - step)!;
}

function list(call: Call) {
  const { hub, repo, params } = call;
  const ascending = params.direction === 'asc';
  const updated = updatedAfter(repo.byUpdate, params.since ? Date.parse(params.since) : 0, ascending);
  const matching = updated.filter(inState(params.state));
  const byCreation = (a: Issue, b: Issue) => (a.number - b.number) * (ascending ? 1 : -1);
  const sorted = params.sort === 'updated' ? matching : matching.toArray().sort(byCreation);
  return listed(call, sorted, (issue) => render.issue(hub, repo, issue));
}

function update(call: Call) {
  const { hub, repo, body, caller } = call;
  const issue = named(call);
  if ('title' in body || 'body' in body) issues.edit(hub, repo, issue, body, caller.login);
  if (body.state) issues.setOpen(hub, repo, issue, body.state === 'open');
  return ok(render.issue(hub, repo, issue));
}

function createComment(call: Call) {
  return ok(
    render.comment(issues.addComment(call.hub, call.repo, named(call), call.body.body, call.caller.login)),
    201,
  );
}

function updateComment({ hub, repo, params, body }: Call) {
  return ok(render.comment(issues.editComment(hub, repo, Number(params.comment_id), body.body)));
}

function createLabel({ repo, body }: Call) {
  if (repo.labels.some((label) => sameName(label, body.name)))
    throw invalid('Label', 'name is taken', 'already_exists');
  return ok(render.label(issues.labelNamed(repo, body.name)), 201);
}

function addLabels(call: Call) {
  issues.addLabels(call.hub, call.repo, named(call), call.body.labels, call.caller.login);
  return ok(named(call).labels.map(render.label));
}

function removeLabel(call: Call) {
  issues.removeLabel(call.hub, call.repo, named(call), call.params.name!);
  return ok(named(call).labels.map(render.label));
}

function blockers(call: Call) {
  return listed(call, render.blockersOf(named(call)), ({ repo, issue }) => render.issue(call.hub, repo, issue));
}

export const issueRoutes: Routes = {
  'issues/list-for-repo': ['issues', list],
  'issues/get': ['issues', (call) => ok(render.issue(call.hub, call.repo, named(call)))],
  'issues/update': ['issues', update],
  'issues/list-comments': ['issues', (call) => listed(call, named(call).comments, render.comment)],
  'issues/create-comment': ['issues', createComment],
  'issues/update-comment': ['issues', updateComment],
  'issues/list-labels-for-repo': ['issues', (call) => listed(call, call.repo.labels, render.label)],
  'issues/create-label': ['issues', createLabel],
  'issues/add-labels': ['issues', addLabels],
  'issues/remove-label': ['issues', removeLabel],
  'issues/list-dependencies-blocked-by': ['issues', blockers],
};
