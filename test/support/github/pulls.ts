// What can happen to a pull request.
import { roleOf } from './access.ts';
import { git, headOf, mergedTree, tryGit } from './git.ts';
import { addIssue, announce, checkLength, setOpen, touch } from './issues.ts';
import { Denial, found, invalid, type Hub, type PullIssue, type Repo } from './state.ts';

const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)/gi;

export const pullOf = (repo: Repo, number: number) => found(repo.pulls.find((pull) => pull.number === number));

const latestBy = <Item>(items: Item[], key: (item: Item) => string) => [
  ...new Map(items.map((item) => [key(item), item])).values(),
];

export const statusesOf = (repo: Repo, sha: string) =>
  latestBy(
    repo.statuses.filter((status) => status.sha === sha),
    (status) => status.context,
  );

export const checkRunsOf = (repo: Repo, sha: string) =>
  latestBy(
    repo.checkRuns.filter((run) => run.sha === sha),
    (run) => `${run.suite}/${run.name}`,
  );

export function openPull(
  hub: Hub,
  repo: Repo,
  wanted: { branch: string; base: string; title: string; body?: string; draft?: boolean; author: string },
) {
  const { branch, base, title, body, draft = false, author } = wanted;
  checkLength(body);
  const head = headOf(repo, branch);
  if (!head || !headOf(repo, base)) throw invalid('PullRequest', `${head ? 'base' : 'head'} is invalid`, 'invalid');
  if (repo.pulls.some(({ open, pull }) => open && pull.branch === branch && pull.base === base))
    throw invalid('PullRequest', `A pull request already exists for ${repo.owner}:${branch}.`);
  if (tryGit(hub, repo, ['merge-base', '--is-ancestor', head, `refs/heads/${base}`]) !== null)
    throw invalid('PullRequest', `No commits between ${base} and ${branch}`);
  if (draft && !repo.drafts) throw new Denial(422, 'Draft pull requests are not supported in this repository.');

  const pull = { branch, base, head, draft, merged: false, reviewers: [], reviews: [], askedFor: null };
  const issue = addIssue(hub, repo, { title, body: body || null, author, pull }) as PullIssue;
  repo.pulls.push(issue);
  git(hub, repo, ['update-ref', `refs/pull/${issue.number}/head`, head]);
  announce(hub, repo, issue, 'opened');
  return issue;
}

/** After any change of refs: open pull requests follow their branches, and close when those are deleted. */
export function followBranches(hub: Hub, repo: Repo) {
  for (const issue of repo.pulls.filter(({ open }) => open)) {
    const head = headOf(repo, issue.pull.branch);
    if (!head) setOpen(hub, repo, issue, false);
    else if (head !== issue.pull.head) {
      issue.pull.head = head;
      git(hub, repo, ['update-ref', `refs/pull/${issue.number}/head`, head]);
      touch(hub, repo, issue, 'synchronize');
    }
  }
}

/** The pull request's `mergeable_state`, which is the same whoever asks. */
export function mergeableState(hub: Hub, repo: Repo, issue: PullIssue) {
  const { open, pull } = issue;
  const pair = `${pull.head} ${headOf(repo, pull.base)}`;
  const computed = pull.askedFor === pair;
  pull.askedFor = pair;
  if (!open || !computed || repo.stillComputing) return 'unknown';
  if (mergedTree(hub, repo, pull.base, pull.head) === null) return 'dirty';
  if (missingCheck(repo, issue) || (reviewDecision(repo, issue) ?? 'APPROVED') !== 'APPROVED') return 'blocked';
  if (isBehind(hub, repo, issue)) return 'behind';
  return statusesOf(repo, pull.head).every(({ state }) => state === 'success') ? 'clean' : 'unstable';
}

function missingCheck(repo: Repo, { pull }: PullIssue) {
  const passed = [
    ...statusesOf(repo, pull.head).flatMap(({ state, context }) => (state === 'success' ? [context] : [])),
    ...checkRunsOf(repo, pull.head).flatMap(({ conclusion = '', name }) =>
      ['success', 'neutral', 'skipped'].includes(conclusion) ? [name] : [],
    ),
  ];
  return repo.rules.get(pull.base)?.checks?.find((name) => !passed.includes(name));
}

/** Null where no rule asks for a review. Only those with write access count. */
export function reviewDecision(repo: Repo, { pull }: PullIssue) {
  const approvals = repo.rules.get(pull.base)?.approvals;
  if (!approvals) return null;
  const verdicts = latestBy(
    pull.reviews.filter(({ state, author }) => state !== 'COMMENTED' && roleOf(repo, author) !== 'read'),
    ({ author }) => author,
  );
  if (verdicts.some(({ state }) => state === 'CHANGES_REQUESTED')) return 'CHANGES_REQUESTED';
  return verdicts.length < approvals ? 'REVIEW_REQUIRED' : 'APPROVED';
}

const isBehind = (hub: Hub, repo: Repo, { pull }: PullIssue) =>
  repo.rules.get(pull.base)?.upToDate &&
  tryGit(hub, repo, ['merge-base', '--is-ancestor', `refs/heads/${pull.base}`, pull.head]) === null;

function enforceRules(hub: Hub, repo: Repo, issue: PullIssue) {
  const { approvals, mergeQueue } = repo.rules.get(issue.pull.base) ?? {};
  const missing = missingCheck(repo, issue);
  if (missing) throw new Denial(405, `Required status check "${missing}" is expected.`);
  if (approvals && reviewDecision(repo, issue) !== 'APPROVED')
    throw new Denial(405, `At least ${approvals} approving review is required by reviewers with write access.`);
  if (isBehind(hub, repo, issue)) throw new Denial(405, 'Head branch is out of date');
  if (mergeQueue) throw new Denial(405, 'Changes must be made through the merge queue');
}

/** A rebase lands as one commit, as a squash does. */
export function merge(
  hub: Hub,
  repo: Repo,
  issue: PullIssue,
  how: { sha?: string; method?: string; message?: string; exempt?: boolean },
) {
  const { pull } = issue;
  if (!issue.open) throw new Denial(405, 'Pull Request is not mergeable');
  if (pull.draft) throw new Denial(405, 'Pull Request is still a draft');
  if (how.sha && how.sha !== pull.head)
    throw new Denial(409, 'Head branch was modified. Review and try the merge again.');
  const tree = mergedTree(hub, repo, pull.base, pull.head);
  if (!tree) throw new Denial(405, 'Pull Request has merge conflicts');
  if (!how.exempt) enforceRules(hub, repo, issue);

  const { method = 'merge', message = issue.title } = how;
  const parents = ['-p', headOf(repo, pull.base)!, ...(method === 'merge' ? ['-p', pull.head] : [])];
  const sha = git(hub, repo, ['commit-tree', tree, ...parents], message);
  git(hub, repo, ['update-ref', `refs/heads/${pull.base}`, sha]);
  pull.merged = true;
  setOpen(hub, repo, issue, false);
  if (pull.base !== repo.defaultBranch) return sha;
  for (const [, number] of `${issue.body}\n${message}`.matchAll(CLOSING)) {
    const closed = repo.issues.get(Number(number));
    if (closed) setOpen(hub, repo, closed, false);
  }
  return sha;
}

export function postStatus(hub: Hub, repo: Repo, fields: Omit<Repo['statuses'][number], 'id'>) {
  const status = { ...fields, id: hub.nextId() };
  repo.statuses.push(status);
  hub.emit(repo, 'status', () => status);
  return status;
}
