import { sameName } from '../../../../src/protocol/text.ts';
import { roleOf } from '../access.ts';
import { git, headOf } from '../git.ts';
import { edit, touch } from '../issues.ts';
import { shaped } from '../openapi/description.ts';
import * as pulls from '../pulls.ts';
import * as render from '../render.ts';
import { Denial } from '../state.ts';
import { inState, listed, ok, type Call, type Routes } from './route.ts';

const named = ({ repo, params }: Call) => pulls.pullOf(repo, Number(params.pull_number));

const get = (call: Call) =>
  ok(render.pull(call.hub, call.repo, named(call), pulls.mergeableState(call.hub, call.repo, named(call))));

function list(call: Call) {
  const { hub, repo, params } = call;
  const matching = repo.pulls
    .filter(inState(params.state))
    // GitHub ignores a `head` that names no owner.
    .filter(({ pull }) => !params.head?.includes(':') || params.head === `${repo.owner}:${pull.branch}`)
    .filter(({ pull }) => !params.base || params.base === pull.base);
  return listed(call, params.direction === 'asc' ? matching : matching.reverse(), (pull) =>
    render.pull(hub, repo, pull),
  );
}

function create({ hub, repo, body, caller }: Call) {
  const pull = pulls.openPull(hub, repo, { ...body, branch: body.head.split(':').at(-1), author: caller.login });
  return ok(render.pull(hub, repo, pull, 'unknown'), 201);
}

function update(call: Call) {
  edit(call.hub, call.repo, named(call), call.body, call.caller.login);
  return get(call);
}

function requestReviewers(call: Call) {
  const issue = named(call);
  const reviewers: string[] = call.body.reviewers;
  if (reviewers.some((login) => sameName(login, issue.author)))
    throw new Denial(422, 'Review cannot be requested from pull request author.');
  if (reviewers.some((login) => !['admin', 'write'].includes(roleOf(call.repo, login))))
    throw new Denial(422, 'Reviews may only be requested from collaborators.');
  issue.pull.reviewers = [...new Set([...issue.pull.reviewers, ...reviewers])];
  touch(call.hub, call.repo, issue, 'review_requested');
  return ok(render.pull(call.hub, call.repo, issue), 201);
}

function reviews(call: Call) {
  return listed(call, named(call).pull.reviews, ({ id, author, state, body }) =>
    shaped('pull-request-review', { id, user: render.user(author), state, body }),
  );
}

function reviewComments(call: Call) {
  const comments = named(call).pull.reviews.flatMap(({ id, comments }) =>
    comments.map((comment) => ({ ...comment, pull_request_review_id: id })),
  );
  return listed(call, comments, (comment) => shaped('pull-request-review-comment', comment));
}

function merge(call: Call) {
  const { sha, merge_method: method, commit_title: title = named(call).title, commit_message: text = '' } = call.body;
  // This call needs no flag to take an administrator past the rules.
  const exempt = roleOf(call.repo, call.caller.login) === 'admin';
  const merged = pulls.merge(call.hub, call.repo, named(call), { sha, method, exempt, message: `${title}\n\n${text}` });
  return ok({ sha: merged, merged: true, message: 'Pull Request successfully merged' });
}

function deleteRef({ hub, repo, params }: Call) {
  const branch = params.ref!.replace(/^heads\//, '');
  if (branch === params.ref || !headOf(repo, branch)) throw new Denial(422, 'Reference does not exist');
  if (branch === repo.defaultBranch || repo.rules.has(branch)) throw new Denial(422, 'Cannot delete this branch');
  git(hub, repo, ['update-ref', '-d', `refs/heads/${branch}`]);
  pulls.followBranches(hub, repo);
  return { status: 204 };
}

export const pullRoutes: Routes = {
  'pulls/list': ['pull_requests', list],
  'pulls/get': ['pull_requests', get],
  'pulls/create': ['pull_requests', create],
  'pulls/update': ['pull_requests', update],
  'pulls/request-reviewers': ['pull_requests', requestReviewers],
  'pulls/list-reviews': ['pull_requests', reviews],
  'pulls/list-review-comments': ['pull_requests', reviewComments],
  'pulls/merge': ['contents', merge],
  'git/delete-ref': ['contents', deleteRef],
};
