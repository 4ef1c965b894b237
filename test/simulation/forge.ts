// A forge in memory, fast enough for thousands of runs. Tests act on its repositories directly, as people.
import { ForgeError } from '../../src/forge/error.ts';
import type { Check, Comment, History, MergeRequest, Pull, RepoApi, Review, Ticket } from '../../src/forge/forge.ts';

export const ORIGIN = 'https://forge.test';
export const [OWNER, WRITER, STRANGER] = ['acme', 'writer', 'stranger'];
const PAGE = 100;

export const WRITES =
  /^(comment|editComment|addLabels|removeLabels|closeIssue|openPull|editPull|markReady|requestReviewers|setStatus|merge|deleteBranch)$/;

type Entry = Ticket & History & { thread: Comment[]; dependsOn: number[] };
type OpenPull = Omit<Pull, 'mergeable'> & { reviews: Review[]; conflict: boolean; mergedBy?: string };

let lastId = 0;
export const newSha = () => (++lastId).toString(16).padStart(40, '0');

export class Repo {
  readonly entries = new Map<number, Entry>();
  readonly pulls = new Map<number, OpenPull>();
  readonly branches = new Map<string, string>();
  readonly checks = new Map<string, Check[]>();
  archived = false;
  /** What branch protection says to a merge, if anything. */
  mergeRefusal: string | null = null;
  /** Called with the number of each ticket that changes, as a webhook would be. */
  onChange: (number: number) => void = () => {};
  onMerge: (pull: OpenPull) => void = () => {};
  #last = 0;
  readonly #now: () => number;
  readonly id: number;
  name: string;

  constructor(id: number, name: string, clock: () => number) {
    this.id = id;
    this.name = name;
    this.#now = () => Math.floor(clock() / 1000) * 1000;
  }

  open(fields: Partial<Entry> = {}) {
    const number = ++this.#last;
    const [now, labels] = [this.#now(), fields.labels ?? ['headless']];
    const author = fields.author ?? OWNER;
    this.entries.set(number, {
      number,
      author,
      labels,
      isPull: false,
      open: true,
      title: `Issue ${number}`,
      body: '',
      url: `${ORIGIN}/${OWNER}/${this.name}/issues/${number}`,
      assignees: [],
      milestone: null,
      comments: 0,
      mayBeBlocked: true,
      createdAt: now,
      updatedAt: now,
      editedAt: now,
      labelled: labels.map((label) => ({ label, by: author, at: now })),
      thread: [],
      dependsOn: [],
      ...fields,
    });
    this.onChange(number);
    return number;
  }

  issue(number: number) {
    const entry = this.entries.get(number);
    if (!entry) throw new ForgeError('not-found', `There is no issue ${number}.`);
    return entry;
  }

  change(number: number, fields: Partial<Entry> = {}) {
    const edited = 'body' in fields || 'title' in fields;
    Object.assign(this.issue(number), fields, { updatedAt: this.#now() }, edited && { editedAt: this.#now() + 999 });
    this.onChange(number);
  }

  label(number: number, names: string[], by = WRITER) {
    const { labels, labelled } = this.issue(number);
    labelled.push(...names.filter((name) => !labels.includes(name)).map((label) => ({ label, by, at: this.#now() })));
    this.change(number, { labels: [...new Set([...labels, ...names])] });
  }

  unlabel(number: number, ...names: string[]) {
    this.change(number, { labels: this.issue(number).labels.filter((label) => !names.includes(label)) });
  }

  comment(number: number, body: string, author = WRITER) {
    const comment = { id: ++lastId, author, body, createdAt: this.#now(), updatedAt: this.#now() };
    this.change(number, { comments: this.issue(number).thread.push(comment) });
    return comment;
  }

  openPull(
    { branch, title, body, draft = false }: { branch: string; title: string; body: string; draft?: boolean },
    author = OWNER,
  ) {
    const head = this.branches.get(branch);
    if (!head || this.openPullOn(branch))
      throw new ForgeError('rejected', 'It has a pull request already, or no branch.');
    const number = this.open({ isPull: true, title, body, author, labels: [] });
    const url = `${ORIGIN}/${OWNER}/${this.name}/pulls/${number}`;
    this.pulls.set(number, {
      number,
      url,
      author,
      state: 'open',
      draft,
      body,
      branch,
      base: 'main',
      fromFork: false,
      head,
      reviews: [],
      conflict: false,
    });
    return this.pulls.get(number)!;
  }

  openPullOn(branch: string) {
    return [...this.pulls.values()].find((pull) => pull.branch === branch && pull.state === 'open');
  }

  push(branch: string, head = newSha()) {
    this.branches.set(branch, head);
    const pull = this.openPullOn(branch);
    if (pull) this.change(Object.assign(pull, { head, conflict: false }).number);
    return head;
  }

  report(sha: string, state: Check['state'], name = 'ci') {
    const others = (this.checks.get(sha) ?? []).filter((check) => check.name !== name);
    this.checks.set(sha, [...others, { name, state, detail: `${name} said ${state}`, logId: null }]);
  }

  review(number: number, state: Review['state'], body = '', author = WRITER) {
    this.pulls.get(number)!.reviews.push({ id: ++lastId, author, state, body });
    this.change(number);
  }

  endPull(number: number, state: 'merged' | 'closed', by = WRITER) {
    const pull = Object.assign(this.pulls.get(number)!, { state, mergedBy: by });
    this.change(number, { open: false });
    const closes = Number(/Closes #(\d+)/.exec(pull.body)?.[1]);
    if (state === 'merged' && this.entries.has(closes)) this.change(closes, { open: false });
  }

  #merge({ number, sha }: MergeRequest, checksSha: boolean): Awaited<ReturnType<RepoApi['merge']>> {
    const pull = this.pulls.get(number)!;
    const refusal =
      pull.state !== 'open'
        ? 'It is closed.'
        : pull.draft || pull.conflict
          ? 'It cannot be merged.'
          : this.mergeRefusal;
    if (refusal) return { kind: 'refused', message: refusal };
    if (checksSha && pull.head !== sha) return { kind: 'head-moved' };
    this.endPull(number, 'merged', 'sluice');
    this.onMerge(pull);
    return { kind: 'accepted' };
  }

  /** What Sluice may call. Without `checksSha` it merges as if Sluice had sent no SHA. */
  api(checksSha: boolean): {
    [Name in keyof RepoApi]?: (...args: Parameters<RepoApi[Name]>) => Awaited<ReturnType<RepoApi[Name]>>;
  } {
    const seen = (pull: OpenPull): Pull => ({ ...pull, mergeable: pull.conflict ? 'conflict' : 'yes' });
    const pull = (number: number) => this.pulls.get(number)!;
    return {
      tickets: ({ since, page }) => {
        const after = Number(page ?? 0);
        const tickets = [];
        for (let number = after + 1; number <= this.#last && tickets.length <= PAGE; number++) {
          const entry = this.entries.get(number);
          if (entry && (since === null ? entry.open : entry.updatedAt >= since)) tickets.push(entry);
        }
        const next = tickets.length > PAGE ? String(tickets[PAGE - 1]!.number) : null;
        return { tickets: tickets.slice(0, PAGE), next, etag: null, at: this.#now() };
      },
      ticket: (number) => this.entries.get(number) ?? null,
      comments: (number) => this.issue(number).thread,
      history: (number) => this.issue(number),
      openBlockers: (number) =>
        this.issue(number)
          .dependsOn.filter((n) => this.issue(n).open)
          .map((n) => ({ repo: `${OWNER}/${this.name}`, number: n })),
      canWrite: (login) => login === OWNER || login === WRITER,
      comment: (number, body) => this.comment(number, body, OWNER),
      editComment: (id, body) => {
        const comment = [...this.entries.values()].flatMap(({ thread }) => thread).find((each) => each.id === id);
        if (!comment) throw new ForgeError('not-found', 'There is no such comment.');
        Object.assign(comment, { body, updatedAt: this.#now() });
      },
      addLabels: (number, names) => this.label(number, names, OWNER),
      removeLabels: (number, names) => this.unlabel(number, ...names),
      closeIssue: (number) => this.change(number, { open: false }),
      pull: (number) => seen(pull(number)),
      findPull: (branch) =>
        [...this.pulls.values()]
          .filter((each) => each.branch === branch)
          .map(seen)
          .at(-1) ?? null,
      openPull: (request) => seen(this.openPull(request)),
      editPull: (number, body) => this.change(Object.assign(pull(number), { body }).number),
      markReady: (number) => this.change(Object.assign(pull(number), { draft: false }).number),
      requestReviewers: () => {},
      reviews: (number) => pull(number).reviews,
      reviewComments: () => [],
      checks: (sha) => this.checks.get(sha) ?? [],
      setStatus: (sha, { context, state }) => this.report(sha, state, context),
      merge: (request) => this.#merge(request, checksSha),
      deleteBranch: (branch) => void this.branches.delete(branch),
      gitToken: () => null,
    };
  }
}
