// What can happen to an issue, whether a person or an API call does it.
import { sameName } from '../../../src/protocol/text.ts';
import * as render from './render.ts';
import { Denial, found, invalid, type Comment, type Hub, type Issue, type Repo } from './state.ts';

const BODY_LIMIT = 65_536;

export function checkLength(body: string | null | undefined) {
  if (body && body.length > BODY_LIMIT)
    throw invalid('Issue', `Body is too long (maximum is ${BODY_LIMIT} characters)`);
}

export function issueOf(hub: Hub, repo: Repo, number: number) {
  const went = repo.gone.get(number);
  if (went === null) throw new Denial(410, 'This issue was deleted');
  if (went) {
    const location = `${hub.origin}/api/v3/repositories/${went.repo.id}/issues/${went.number}`;
    throw new Denial(301, 'Moved Permanently', { headers: { location } });
  }
  return found(repo.issues.get(number));
}

export function announce(hub: Hub, repo: Repo, issue: Issue, action: string) {
  if (!issue.pull) return hub.emit(repo, 'issues', () => ({ action, issue: render.issue(hub, repo, issue) }));
  const pull = { ...issue, pull: issue.pull };
  hub.emit(repo, 'pull_request', () => ({ action, number: issue.number, pull_request: render.pull(hub, repo, pull) }));
}

export function touch(hub: Hub, repo: Repo, issue: Issue, action?: string) {
  issue.updatedAt = hub.now();
  repo.byUpdate.push(...repo.byUpdate.splice(repo.byUpdate.lastIndexOf(issue), 1));
  if (action) announce(hub, repo, issue, action);
}

/** The label's own spelling. GitHub makes one that does not exist. */
export function labelNamed(repo: Repo, name: string) {
  const known = repo.labels.find((label) => sameName(label, name));
  if (!known) repo.labels.push(name);
  return known ?? name;
}

export function addIssue(hub: Hub, repo: Repo, fields: Pick<Issue, 'title' | 'author'> & Partial<Issue>): Issue {
  const at = fields.createdAt ?? hub.now();
  const labels = (fields.labels ?? []).map((name) => labelNamed(repo, name));
  const issue: Issue = {
    body: null,
    open: true,
    assignees: [],
    comments: [],
    events: labels.map((label) => ({ label, by: fields.author, at })),
    blockers: [],
    createdAt: at,
    bodyEditedAt: null,
    pull: null,
    ...fields,
    id: hub.nextId(),
    number: ++repo.lastNumber,
    labels,
    updatedAt: at,
  };
  repo.issues.set(issue.number, issue);
  repo.byUpdate.push(issue);
  return issue;
}

export function edit(hub: Hub, repo: Repo, issue: Issue, change: { title?: string; body?: string }, by: string) {
  checkLength(change.body);
  if (change.title !== undefined) {
    issue.title = change.title;
    issue.events.push({ label: null, by, at: hub.now() });
  }
  if (change.body !== undefined) Object.assign(issue, { body: change.body || null, bodyEditedAt: hub.now() });
  touch(hub, repo, issue, 'edited');
}

export function setOpen(hub: Hub, repo: Repo, issue: Issue, open: boolean, by = repo.owner) {
  if (issue.open === open) return;
  if (open) issue.events.push({ label: null, reopened: true, by, at: hub.now() });
  issue.open = open;
  touch(hub, repo, issue, open ? 'reopened' : 'closed');
}

export function addLabels(hub: Hub, repo: Repo, issue: Issue, names: string[], by: string) {
  for (const label of names.map((name) => labelNamed(repo, name))) {
    if (issue.labels.includes(label)) continue;
    issue.labels.push(label);
    issue.events.push({ label, by, at: hub.now() });
    touch(hub, repo, issue, 'labeled');
  }
}

export function removeLabel(hub: Hub, repo: Repo, issue: Issue, name: string) {
  const index = issue.labels.findIndex((label) => sameName(label, name));
  if (index < 0) throw new Denial(404, 'Label does not exist');
  issue.labels.splice(index, 1);
  touch(hub, repo, issue, 'unlabeled');
}

function commented(hub: Hub, repo: Repo, issue: Issue, comment: Comment, action: string) {
  hub.emit(repo, 'issue_comment', () => ({
    action,
    issue: render.issue(hub, repo, issue),
    comment: render.comment(comment),
  }));
  return comment;
}

export function addComment(hub: Hub, repo: Repo, issue: Issue, body: string, author: string) {
  checkLength(body);
  const comment = { id: hub.nextId(), author, body, createdAt: hub.now(), updatedAt: hub.now() };
  issue.comments.push(comment);
  touch(hub, repo, issue);
  return commented(hub, repo, issue, comment, 'created');
}

export function editComment(hub: Hub, repo: Repo, id: number, body: string) {
  checkLength(body);
  const isIt = (comment: Comment) => comment.id === id;
  const issue = found(repo.byUpdate.findLast(({ comments }) => comments.some(isIt)));
  const comment = Object.assign(issue.comments.find(isIt)!, { body, updatedAt: hub.now() });
  return commented(hub, repo, issue, comment, 'edited');
}

/** Deletes it, or transfers it to another repository, where it has the number that this returns. */
export function removeIssue(hub: Hub, repo: Repo, issue: Issue, to?: Repo) {
  repo.issues.delete(issue.number);
  repo.byUpdate.splice(repo.byUpdate.indexOf(issue), 1);
  const went = to ? { repo: to, number: addIssue(hub, to, { ...issue, createdAt: hub.now() }).number } : null;
  repo.gone.set(issue.number, went);
  announce(hub, repo, issue, to ? 'transferred' : 'deleted');
  return went?.number;
}
