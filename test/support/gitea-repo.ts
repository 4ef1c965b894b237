// What people do to a Gitea repository, through its API.
import { setTimeout as sleep } from 'node:timers/promises';
import { addressesOf, PEOPLE, type Status, type TestRepo } from './forge.ts';

export type Call = <Reply = unknown>(method: string, path: string, body?: object, as?: string) => Promise<Reply>;

type User = { login: string };
type Label = { id: number; name: string };
type Issue = { number: number; title: string; body: string; state: string; labels: Label[]; assignees: User[] | null };
type Side = { label: string; sha: string };
type Pull = Issue & { user: User; merged: boolean; draft: boolean; head: Side; base: Side } & {
  requested_reviewers: User[] | null;
};

const PAGE = 50;
const VERDICTS = { approve: 'APPROVED', 'request-changes': 'REQUEST_CHANGES', comment: 'COMMENT' };
const logins = (users: User[] | null) => (users ?? []).map(({ login }) => login);
const answered = (error: unknown, status: number) => error instanceof Error && error.cause === status;

export function giteaRepo(api: Call, origin: string, made: { id: number; name: string; defaultBranch: string }) {
  const call: Call = (method, path, body, as) => api(method, `/repos/${repo.fullName}${path}`, body, as);

  async function all<Item>(path: string, query = '') {
    const items: Item[] = [];
    for (let page = 1; items.length === (page - 1) * PAGE; page++)
      items.push(...((await call<Item[] | null>('GET', `${path}?limit=${PAGE}&page=${page}${query}`)) ?? []));
    return items;
  }

  // Gitea would make a second label of the same name, so concurrent callers share one look-up.
  const labelIds = new Map<string, Promise<number>>();
  async function findOrMake(name: string) {
    const known = (await all<Label>('/labels')).find((label) => label.name === name);
    return (known ?? (await call<Label>('POST', '/labels', { name, color: '#cccccc' }))).id;
  }
  const idOf = (name: string) => labelIds.get(name) ?? labelIds.set(name, findOrMake(name)).get(name)!;

  const patchIssue = (number: number, change: object, as?: string) =>
    call<void>('PATCH', `/issues/${number}`, change, as);

  const repo: TestRepo = {
    ...made,
    ...addressesOf(origin, PEOPLE.owner, made.name),

    async openIssue({ as, labels = [], ...text }) {
      return (await call<Issue>('POST', '/issues', { ...text, labels: await Promise.all(labels.map(idOf)) }, as))
        .number;
    },
    editIssue: (number, { as, ...change }) => patchIssue(number, change, as),
    async label(number, labels, actor) {
      await call('POST', `/issues/${number}/labels`, { labels: await Promise.all(labels.map(idOf)) }, actor?.as);
    },
    async unlabel(number, label, actor) {
      await call('DELETE', `/issues/${number}/labels/${await idOf(label)}`, undefined, actor?.as);
    },
    assign: (number, assignees) => patchIssue(number, { assignees }),
    close: (number, actor) => patchIssue(number, { state: 'closed' }, actor?.as),
    reopen: (number, actor) => patchIssue(number, { state: 'open' }, actor?.as),
    deleteIssue: (number) => call('DELETE', `/issues/${number}`),
    async comment(number, body, actor) {
      return (await call<{ id: number }>('POST', `/issues/${number}/comments`, { body }, actor?.as)).id;
    },
    editComment: (id, body, actor) => call('PATCH', `/issues/comments/${id}`, { body }, actor?.as),
    async addDependency(number, index, { owner, name } = repo) {
      await call('POST', `/issues/${number}/dependencies`, { owner, repo: name, index });
    },

    async commit(branch, contents, { message = 'Change files', as } = {}) {
      const isNew = branch !== repo.defaultBranch && !(branch in (await repo.branches()));
      const files = Object.entries(contents).map(([path, text]) =>
        text === null
          ? { path, operation: 'delete' }
          : { path, operation: 'upload', content: Buffer.from(text).toString('base64') },
      );
      const where = isNew ? { branch: repo.defaultBranch, new_branch: branch } : { branch };
      return (await call<{ commit: { sha: string } }>('POST', '/contents', { ...where, files, message }, as)).commit
        .sha;
    },
    async openPull({ branch, title, body, base = repo.defaultBranch, draft, as }) {
      return (
        await call<Pull>('POST', '/pulls', { head: branch, base, title: draft ? `WIP: ${title}` : title, body }, as)
      ).number;
    },
    async review(number, { verdict, body = 'Reviewed.', comments = [], as = PEOPLE.writer }) {
      const placed = comments.map(({ line, ...comment }) => ({ ...comment, new_position: line }));
      await call('POST', `/pulls/${number}/reviews`, { event: VERDICTS[verdict], body, comments: placed }, as);
    },
    async merge(number, actor) {
      // Gitea refuses while it is still checking for conflicts, and sends no signal when it has finished.
      for (let tries = 1; ; tries++) {
        try {
          return await call('POST', `/pulls/${number}/merge`, { Do: 'squash' }, actor?.as);
        } catch (error) {
          if (tries === 150 || !String(error).includes('try again later')) throw error;
          await sleep(100);
        }
      }
    },
    setStatus: (sha, status) => call('POST', `/statuses/${sha}`, status),
    protect: (branch, { checks = [], approvals = 0 }) =>
      call('POST', '/branch_protections', {
        rule_name: branch,
        enable_status_check: checks.length > 0,
        status_check_contexts: checks,
        required_approvals: approvals,
      }),

    async renameBranch(from, to) {
      await call('PATCH', `/branches/${from}`, { name: to });
      if (repo.defaultBranch === from) repo.defaultBranch = to;
    },
    async rename(name) {
      await call('PATCH', '', { name });
      Object.assign(repo, addressesOf(origin, repo.owner, name));
    },
    archive: () => call('PATCH', '', { archived: true }),
    delete: () => call('DELETE', ''),

    async issue(number) {
      const { title, body, state, labels, assignees } = await call<Issue>('GET', `/issues/${number}`);
      const names = labels.map(({ name }) => name);
      return { number, title, body, open: state === 'open', labels: names, assignees: logins(assignees) };
    },
    async comments(number) {
      const comments = await call<{ id: number; user: User; body: string }[]>('GET', `/issues/${number}/comments`);
      return comments.map(({ id, user, body }) => ({ id, author: user.login, body }));
    },
    async pulls() {
      return (await all<Pull>('/pulls', '&state=all'))
        .sort((a, b) => a.number - b.number)
        .map((pull) => ({
          number: pull.number,
          title: pull.title.replace(/^WIP: /, ''),
          body: pull.body,
          author: pull.user.login,
          state: pull.merged ? 'merged' : pull.state === 'open' ? 'open' : 'closed',
          draft: pull.draft,
          branch: pull.head.label,
          base: pull.base.label,
          head: pull.head.sha,
          reviewers: logins(pull.requested_reviewers),
        }));
    },
    async statuses(sha) {
      const posted = await all<Status & { id: number; status: Status['state'] }>(`/statuses/${sha}`);
      const latest = new Map(posted.sort((a, b) => a.id - b.id).map((each) => [each.context, each]));
      return [...latest.values()].map(({ context, status, description }) => ({ context, state: status, description }));
    },
    async branches() {
      const branches = await all<{ name: string; commit: { id: string } }>('/branches');
      return Object.fromEntries(branches.map(({ name, commit }) => [name, commit.id]));
    },
    async file(path, ref = repo.defaultBranch) {
      try {
        const { content } = await call<{ content: string }>('GET', `/contents/${path}?ref=${encodeURIComponent(ref)}`);
        return Buffer.from(content, 'base64').toString();
      } catch (error) {
        if (answered(error, 404)) return null;
        throw error;
      }
    },
    labels: async () => (await all<Label>('/labels')).map(({ name }) => name),
  };
  return repo;
}
