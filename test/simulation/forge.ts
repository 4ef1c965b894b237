// A forge in memory, fast enough for thousands of runs. Tests act on its repositories directly, as people.
import type { Comment } from '../../src/backlog/issue.ts';
import type { Check, MergeAnswer, MergeRequest, Pull, Review } from '../../src/forge/forge.ts';
import { HostError } from '../../src/host/error.ts';
import type { History } from '../../src/tracker/tracker.ts';

import type { TrackerIssue } from '../../src/backlog/issue.ts';
import type { ForgeRepo } from '../../src/forge/forge.ts';
import type { Tracker } from '../../src/tracker/tracker.ts';

type Api = Tracker & ForgeRepo;

export const ORIGIN = 'https://forge.test';
export const [OWNER, WRITER, STRANGER] = ['acme', 'writer', 'stranger'];
const PAGE = 100;

export const WRITES =
  /^(comment|commentOnPull|editComment|addLabels|removeLabels|closeIssue|openPull|editPull|markReady|requestReviewers|setStatus|merge|deleteBranch)$/;

type Entry = TrackerIssue & History & { isPull: boolean; thread: Comment[]; dependsOn: number[] };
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
  /** Set where the forge says that a branch rule is not met, or that it does not know yet. */
  mergeHold: Extract<MergeAnswer, { kind: 'rules-unmet' | 'rules-unknown' }> | null = null;
  /** While true, the forge does not know whether any pull request conflicts. */
  stillComputing = false;
  /** Whom Sluice's comments and pull requests are by. */
  account = OWNER;
  /** Called with the number of each issue or pull request that changes, as a webhook would be. */
  onChange: (number: number) => void = () => {};
  onMerge: (pull: OpenPull) => void = () => {};
  #last = 0;
  readonly #now: () => number;
  readonly id: number;
  readonly firstName: string;
  name: string;

  constructor(id: number, name: string, clock: () => number) {
    this.id = id;
    this.name = this.firstName = name;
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
      reopened: null,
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
    if (!entry) throw new HostError('not-found', `There is no issue ${number}.`);
    return entry;
  }

  change(number: number, fields: Partial<Entry> = {}) {
    const edited = 'body' in fields || 'title' in fields;
    Object.assign(this.issue(number), fields, { updatedAt: this.#now() }, edited && { editedAt: this.#now() + 999 });
    this.onChange(number);
  }

  reopen(number: number, by = WRITER) {
    this.change(number, { open: true, reopened: { by, at: this.#now() } });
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
    { branch, title, body, base = 'main', draft = false }: Pick<Pull, 'branch' | 'title' | 'body'> & Partial<Pull>,
    author = OWNER,
  ) {
    const head = this.branches.get(branch);
    if (!head || this.openPullOn(branch))
      throw new HostError('rejected', 'It has a pull request already, or no branch.');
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
      base,
      title,
      mergedAt: null,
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
    if (state === 'merged') pull.mergedAt = this.#now();
    this.change(number, { open: false });
    const closes = Number(/Closes #(\d+)/.exec(pull.body)?.[1]);
    if (state === 'merged' && pull.base === 'main' && this.entries.has(closes)) this.change(closes, { open: false });
  }

  #merge({ number, sha }: MergeRequest, checksSha: boolean): Awaited<ReturnType<Api['merge']>> {
    const pull = this.pulls.get(number)!;
    const refusal =
      pull.state !== 'open'
        ? 'It is closed.'
        : pull.draft || pull.conflict
          ? 'It cannot be merged.'
          : this.mergeRefusal;
    if (refusal) return { kind: 'refused', message: refusal };
    if (this.mergeHold) return this.mergeHold;
    if (checksSha && pull.head !== sha) return { kind: 'head-moved' };
    this.endPull(number, 'merged', 'sluice');
    this.onMerge(pull);
    return { kind: 'accepted' };
  }

  /** What Sluice may call. Without `checksSha` it merges as if Sluice had sent no SHA. */
  api(
    checksSha: boolean,
    onHost: Repo[],
  ): {
    [Name in keyof Api]?: (...args: Parameters<Api[Name]>) => Awaited<ReturnType<Api[Name]>>;
  } {
    const seen = (pull: OpenPull): Pull => ({
      ...pull,
      mergeable: this.stillComputing ? 'unknown' : pull.conflict ? 'conflict' : 'yes',
    });
    const pull = (number: number) => this.pulls.get(number)!;
    const blocker = ({ number, isPull }: Entry) => ({
      key: `${OWNER}/${this.name}#${number}`,
      number: isPull ? null : number,
    });
    return {
      issues: ({ since, page }) => {
        const found = [];
        for (let number = Number(page ?? 0) + 1; number <= this.#last && found.length <= PAGE; number++) {
          const entry = this.entries.get(number);
          if (entry && (since === null ? entry.open : entry.updatedAt >= since)) found.push(entry);
        }
        const { issues = [], pulls = [] } = Object.groupBy(found.slice(0, PAGE), ({ isPull }) =>
          isPull ? 'pulls' : 'issues',
        );
        return {
          issues,
          pulls,
          next: found.length > PAGE ? String(found[PAGE - 1]!.number) : null,
          etag: null,
          at: this.#now(),
        };
      },
      issue: (number) => (this.entries.get(number)?.isPull === false ? this.issue(number) : null),
      comments: (number) => this.issue(number).thread,
      pullComments: (number) => this.entries.get(number)?.thread ?? [],
      commentOnPull: (number, body) => this.comment(number, body, this.account),
      history: (number) => this.issue(number),
      lookUp: (repo, number) => {
        const entry = (repo ? onHost.find(({ name }) => `${OWNER}/${name}` === repo) : this)?.entries.get(number);
        if (!entry) return null;
        return { ...(repo ? { key: `${repo}#${number}`, number: null } : blocker(entry)), open: entry.open };
      },
      openDependencies: (number) =>
        this.issue(number)
          .dependsOn.map((n) => this.issue(n))
          .filter(({ open }) => open)
          .map(blocker),
      canWrite: (login) => login === OWNER || login === WRITER,
      comment: (number, body) => this.comment(number, body, this.account),
      editComment: (id, body) => {
        const comment = [...this.entries.values()].flatMap(({ thread }) => thread).find((each) => each.id === id);
        if (!comment) throw new HostError('not-found', 'There is no such comment.');
        Object.assign(comment, { body, updatedAt: this.#now() });
      },
      addLabels: (number, names) => this.label(number, names, OWNER),
      removeLabels: (number, names) => this.unlabel(number, ...names),
      closeIssue: (number) => this.change(number, { open: false }),
      pull: (number) => (this.entries.has(number) ? seen(pull(number)) : null),
      findPull: (branch) =>
        [...this.pulls.values()]
          .filter((each) => each.branch === branch)
          .map(seen)
          .at(-1) ?? null,
      openPull: (request) => seen(this.openPull(request, this.account)),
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
