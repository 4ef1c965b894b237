// State as GitHub's JSON. `shaped` fills in the required fields that nothing here has a value for.
import { headOf } from './git.ts';
import { shaped } from './openapi/description.ts';
import type { CheckRun, Comment, Hub, Issue, PullIssue, Repo } from './state.ts';

export const time = (ms: number) => new Date(ms).toISOString().replace(/\.\d+Z/, 'Z');

const webUrl = (hub: Hub, repo: Repo) => `${hub.origin}/${repo.owner}/${repo.name}`;

export const user = (login: string) => shaped('simple-user', { login, type: login.endsWith('[bot]') ? 'Bot' : 'User' });

export const label = (name: string) => shaped('label', { name });

export const repository = (hub: Hub, repo: Repo, schema = 'repository') =>
  shaped(schema, {
    id: repo.id,
    name: repo.name,
    full_name: `${repo.owner}/${repo.name}`,
    owner: user(repo.owner),
    private: repo.private,
    archived: repo.archived,
    default_branch: repo.defaultBranch,
    html_url: webUrl(hub, repo),
    clone_url: `${webUrl(hub, repo)}.git`,
  });

const common = (hub: Hub, repo: Repo, issue: Issue) => ({
  id: issue.id,
  node_id: `${repo.id}:${issue.number}`,
  number: issue.number,
  html_url: `${webUrl(hub, repo)}/${issue.pull ? 'pull' : 'issues'}/${issue.number}`,
  state: issue.open ? 'open' : 'closed',
  title: issue.title,
  body: issue.body,
  user: user(issue.author),
  assignees: issue.assignees.map(user),
  created_at: time(issue.createdAt),
  updated_at: time(issue.updatedAt),
});

export const blockersOf = (issue: Issue) => issue.blockers.filter((each) => each.repo.issues.has(each.issue.number));

export function issue(hub: Hub, repo: Repo, issue: Issue) {
  const blockers = blockersOf(issue);
  const dependencies = {
    blocked_by: blockers.filter((each) => each.issue.open).length,
    total_blocked_by: blockers.length,
  };
  return shaped('issue', {
    ...common(hub, repo, issue),
    repository_url: `${hub.origin}/api/v3/repos/${repo.owner}/${repo.name}`,
    labels: issue.labels.map((name) => ({ id: 0, name })),
    comments: issue.comments.length,
    ...(issue.pull
      ? { pull_request: { url: null, html_url: null, diff_url: null, patch_url: null } }
      : { issue_dependencies_summary: shaped('issue-dependencies-summary', dependencies) }),
  });
}

export const comment = ({ id, author, body, createdAt, updatedAt }: Comment) =>
  shaped('issue-comment', { id, user: user(author), body, created_at: time(createdAt), updated_at: time(updatedAt) });

/** The short form that lists use or, given its `mergeable_state`, the full one. */
export function pull(hub: Hub, repo: Repo, issue: PullIssue, state?: string) {
  const mergeable = state === 'unknown' ? null : state !== 'dirty';
  const { branch, base, head, draft, merged, reviewers } = issue.pull;
  const side = (ref: string, sha: string) => ({
    ref,
    sha,
    label: `${repo.owner}:${ref}`,
    repo: repository(hub, repo),
    user: user(repo.owner),
  });
  return shaped(state === undefined ? 'pull-request-simple' : 'pull-request', {
    ...common(hub, repo, issue),
    draft,
    head: side(branch, head),
    base: side(base, headOf(repo, base) ?? head),
    merged_at: merged ? time(issue.updatedAt) : null,
    requested_reviewers: reviewers.map(user),
    ...(state !== undefined && { merged, mergeable, mergeable_state: state }),
  });
}

const progress = ({ status, conclusion }: Pick<CheckRun, 'status' | 'conclusion'>) => ({
  status: status ?? (conclusion ? 'completed' : 'in_progress'),
  conclusion: conclusion ?? null,
});

export const workflowRun = (hub: Hub, repo: Repo, run: Repo['workflowRuns'][number]) =>
  shaped('workflow-run', {
    id: run.id,
    check_suite_id: run.id,
    name: run.workflow,
    workflow_id: repo.workflowRuns.find(({ workflow }) => workflow === run.workflow)!.id,
    event: run.event ?? 'pull_request',
    head_sha: run.sha,
    ...progress(run),
    run_started_at: time(run.startedAt),
    html_url: `${webUrl(hub, repo)}/actions/runs/${run.id}`,
  });

export function checkRun(hub: Hub, repo: Repo, run: Repo['checkRuns'][number]) {
  const isJob = run.log !== undefined || repo.workflowRuns.some(({ id }) => id === run.suite);
  return shaped('check-run', {
    id: run.id,
    name: run.name,
    head_sha: run.sha,
    ...progress(run),
    html_url: `${webUrl(hub, repo)}/runs/${run.id}`,
    output: {
      title: null,
      summary: run.summary ?? null,
      text: null,
      annotations_count: 0,
      annotations_url: hub.origin,
    },
    check_suite: { id: run.suite ?? 1 },
    app: shaped('integration', { slug: isJob ? 'github-actions' : 'other-ci' }),
  });
}
