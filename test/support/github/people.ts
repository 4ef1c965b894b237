// What people do to a repository of the stand-in. None of it shows in the request log or meets a fault.
import { addressesOf, PEOPLE, type TestRepo } from '../forge.ts';
import { roleOf } from './access.ts';
import { commitFiles, git, tryGit } from './git.ts';
import * as issues from './issues.ts';
import * as pulls from './pulls.ts';
import * as render from './render.ts';
import { found, keyOf, type CheckRun, type Hub, type Repo, type Rules, type WorkflowRun } from './state.ts';

export interface SeedIssue {
  title?: string;
  body?: string;
  labels?: string[];
  author?: string;
  open?: boolean;
}

export interface GitHubRepo extends TestRepo {
  /** Adds issues at once, without webhooks: one a second, the last of them an hour ago. */
  seedIssues(count: number, describe?: (index: number) => SeedIssue): void;
  /** Resolves to its id. */
  setCheckRun(sha: string, run: CheckRun): Promise<number>;
  /** Resolves to its suite, for the check runs that are its jobs. Given a suite, it changes that run. */
  setWorkflowRun(sha: string, run: WorkflowRun & { suite?: number }): Promise<number>;
  protect(branch: string, rules: Rules): Promise<void>;
  /** While true, every pull request's `mergeable_state` is `unknown`. */
  setStillComputing(stillComputing: boolean): void;
  /** Resolves to its number there. */
  transferIssue(number: number, to: TestRepo): Promise<number>;
  transfer(owner: string): Promise<void>;
}

const VERDICTS = { approve: 'APPROVED', 'request-changes': 'CHANGES_REQUESTED', comment: 'COMMENTED' } as const;

export function handleOn(hub: Hub, repo: Repo): GitHubRepo {
  const { owner } = PEOPLE;
  const issue = (number: number) => issues.issueOf(hub, repo, number);
  const changed = (action: string) => hub.emit(repo, 'repository', () => ({ action }));

  async function move(to: Partial<Repo>, action: string) {
    Object.assign(repo, to);
    hub.names.set(keyOf(repo.owner, repo.name), repo);
    Object.assign(handle, addressesOf(hub.origin, repo.owner, repo.name));
    changed(action);
  }

  const handle: GitHubRepo = {
    id: repo.id,
    defaultBranch: repo.defaultBranch,
    ...addressesOf(hub.origin, repo.owner, repo.name),

    seedIssues(count, describe = () => ({})) {
      for (let index = 0; index < count; index++) {
        const createdAt = hub.now() - (3600 + count - 1 - index) * 1000;
        issues.addIssue(hub, repo, { title: `Issue ${index + 1}`, author: owner, ...describe(index), createdAt });
      }
      repo.byUpdate.sort((a, b) => a.updatedAt - b.updatedAt);
    },
    async openIssue({ title, body, labels, as = owner }) {
      const allowed = roleOf(repo, as) === 'read' ? [] : labels;
      const opened = issues.addIssue(hub, repo, { title, body: body || null, labels: allowed, author: as });
      issues.announce(hub, repo, opened, 'opened');
      return opened.number;
    },
    editIssue: async (number, { as = owner, ...change }) => issues.edit(hub, repo, issue(number), change, as),
    label: async (number, labels, { as = owner } = {}) => issues.addLabels(hub, repo, issue(number), labels, as),
    unlabel: async (number, label) => issues.removeLabel(hub, repo, issue(number), label),
    assign: async (number, assignees) =>
      issues.touch(hub, repo, Object.assign(issue(number), { assignees }), 'assigned'),
    close: async (number) => issues.setOpen(hub, repo, issue(number), false),
    reopen: async (number, actor) => issues.setOpen(hub, repo, issue(number), true, actor?.as),
    deleteIssue: async (number) => void issues.removeIssue(hub, repo, issue(number)),
    transferIssue: async (number, to) => issues.removeIssue(hub, repo, issue(number), found(hub.repos.get(to.id)))!,
    comment: async (number, body, { as = owner } = {}) => issues.addComment(hub, repo, issue(number), body, as).id,
    editComment: async (id, body) => void issues.editComment(hub, repo, id, body),
    // GitHub does not promise that this moves `updated_at`, so here it does not.
    async addDependency(number, blocker, { id } = handle) {
      const other = found(hub.repos.get(id));
      const blocking = issues.issueOf(hub, other, blocker);
      issue(number).blockers.push({ repo: other, issue: blocking });
      hub.emit(repo, 'issue_dependencies', () => ({
        action: 'blocked_by_added',
        blocked_issue: render.issue(hub, repo, issue(number)),
        blocking_issue: render.issue(hub, other, blocking),
        blocking_issue_repo: render.repository(hub, other),
      }));
    },

    async commit(branch, files, { message = 'Change files', as = owner } = {}) {
      const sha = commitFiles(hub, repo, branch, files, as, message);
      pulls.followBranches(hub, repo);
      return sha;
    },
    async openPull({ as = owner, base = repo.defaultBranch, ...pull }) {
      return pulls.openPull(hub, repo, { ...pull, base, author: as }).number;
    },
    async review(number, { verdict, body = 'Reviewed.', comments = [], as = PEOPLE.writer }) {
      const reviewed = pulls.pullOf(repo, number);
      reviewed.pull.reviews.push({ id: hub.nextId(), author: as, state: VERDICTS[verdict], body, comments });
      issues.touch(hub, repo, reviewed);
      hub.emit(repo, 'pull_request_review', () => ({
        action: 'submitted',
        pull_request: render.pull(hub, repo, reviewed),
      }));
    },
    merge: async (number) => void pulls.merge(hub, repo, pulls.pullOf(repo, number), { method: 'squash' }),
    setStatus: async (sha, status) => void pulls.postStatus(hub, repo, { ...status, sha }),
    async setCheckRun(sha, fields) {
      const run = { ...fields, sha, id: hub.nextId() };
      repo.checkRuns.push(run);
      const action = run.conclusion ? 'completed' : 'created';
      hub.emit(repo, 'check_run', () => ({ action, check_run: render.checkRun(hub, repo, run) }));
      return run.id;
    },
    async setWorkflowRun(sha, { suite: id = hub.nextId(), ...fields }) {
      const index = repo.workflowRuns.findIndex((run) => run.id === id);
      const run = { startedAt: repo.workflowRuns[index]?.startedAt ?? hub.now(), ...fields, sha, id };
      repo.workflowRuns[index < 0 ? repo.workflowRuns.length : index] = run;
      return id;
    },
    setStillComputing: (stillComputing) => void Object.assign(repo, { stillComputing }),
    protect: async (branch, rules) => void repo.rules.set(branch, rules),

    async renameBranch(from, to) {
      git(hub, repo, ['branch', '--move', from, to]);
      if (repo.defaultBranch === from) handle.defaultBranch = repo.defaultBranch = to;
      const rules = repo.rules.get(from);
      if (rules) repo.rules.set(to, rules).delete(from);
      for (const retargeted of repo.pulls.filter(({ open, pull }) => open && pull.base === from)) {
        retargeted.pull.base = to;
        issues.touch(hub, repo, retargeted, 'edited');
      }
      // GitHub closes a pull request whose own branch is renamed.
      pulls.followBranches(hub, repo);
      if (repo.defaultBranch === to) changed('edited');
    },
    rename: (name) => move({ name }, 'renamed'),
    transfer: (to) => move({ owner: to }, 'transferred'),
    archive: () => move({ archived: true }, 'archived'),
    async delete() {
      hub.repos.delete(repo.id);
      changed('deleted');
    },

    async issue(number) {
      const { title, body, open, labels, assignees } = issue(number);
      return { number, title, body: body ?? '', open, labels: [...labels], assignees: [...assignees] };
    },
    comments: async (number) => issue(number).comments.map(({ id, author, body }) => ({ id, author, body })),
    async pulls() {
      return repo.pulls.map(({ number, title, body, author, open, pull }) => {
        const { draft, branch, base, head, reviewers, merged } = pull;
        const state = merged ? 'merged' : open ? 'open' : 'closed';
        return { number, title, body: body ?? '', author, state, draft, branch, base, head, reviewers };
      });
    },
    async statuses(sha) {
      return pulls
        .statusesOf(repo, sha)
        .map(({ context, state, description = '' }) => ({ context, state, description }));
    },
    async branches() {
      const lines = git(hub, repo, ['for-each-ref', '--format=%(refname:strip=2) %(objectname)', 'refs/heads']);
      return Object.fromEntries(
        lines
          .split('\n')
          .filter(Boolean)
          .map((line) => line.split(' ')),
      );
    },
    file: async (path, ref = repo.defaultBranch) => tryGit(hub, repo, ['cat-file', 'blob', `${ref}:${path}`]),
    labels: async () => [...repo.labels],
  };
  return handle;
}
