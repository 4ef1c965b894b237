// A forge for tests to act on as people would. `startGitea` and `startGitHub` both give one.
import type { ForgeKind } from '../../src/protocol/vocabulary.ts';

/** The owner has every repository, the writer may push to them, and the stranger can only read. */
export const PEOPLE = { owner: 'acme', writer: 'writer', stranger: 'stranger' } as const;

export interface TestForge {
  kind: ForgeKind;
  origin: string;
  owner: string;
  writer: string;
  stranger: string;
  /** The owner's token, which Sluice uses. */
  token: string;
  /** That token, in the variable where Sluice looks for it. */
  env: Record<string, string>;
  tokenOf(login: string): string;
  createRepo(options?: NewRepo): Promise<TestRepo>;
  stop(): Promise<void>;
}

/** Contents by path. Null deletes the file. */
export type Files = Record<string, string | null>;

export interface NewRepo {
  /** By default, a fresh one. */
  name?: string;
  /** By default, a README. `{}` leaves the repository without a commit. */
  files?: Files;
  defaultBranch?: string;
  private?: boolean;
}

export const DEFAULT_FILES: Files = { 'README.md': '# Test\n' };

/** Who acts: the owner, unless `as` names someone else. */
export interface Actor {
  as?: string;
}

export interface SeenIssue {
  number: number;
  title: string;
  body: string;
  open: boolean;
  labels: string[];
  assignees: string[];
}

export interface SeenComment {
  id: number;
  author: string;
  body: string;
}

export interface SeenPull {
  number: number;
  title: string;
  body: string;
  author: string;
  state: 'open' | 'merged' | 'closed';
  draft: boolean;
  branch: string;
  base: string;
  head: string;
  reviewers: string[];
}

export interface Status {
  context: string;
  state: 'pending' | 'success' | 'failure' | 'error';
  description?: string;
}

export interface NewReview extends Actor {
  verdict: 'approve' | 'request-changes' | 'comment';
  body?: string;
  comments?: { path: string; line: number; body: string }[];
}

export interface TestRepo {
  id: number;
  owner: string;
  name: string;
  /** `owner/name` */
  fullName: string;
  /** The web address, which `--repo` takes. */
  url: string;
  cloneUrl: string;
  defaultBranch: string;

  /** Resolves to its number. Labels are made as needed; as on a real forge, a stranger's are dropped. */
  openIssue(issue: { title: string; body?: string; labels?: string[] } & Actor): Promise<number>;
  editIssue(number: number, change: { title?: string; body?: string } & Actor): Promise<void>;
  label(number: number, labels: string[], actor?: Actor): Promise<void>;
  unlabel(number: number, label: string, actor?: Actor): Promise<void>;
  /** Replaces the assignees. */
  assign(number: number, logins: string[]): Promise<void>;
  /** Closes an issue or a pull request. */
  close(number: number, actor?: Actor): Promise<void>;
  reopen(number: number, actor?: Actor): Promise<void>;
  deleteIssue(number: number): Promise<void>;
  /** Resolves to its id. */
  comment(number: number, body: string, actor?: Actor): Promise<number>;
  editComment(id: number, body: string, actor?: Actor): Promise<void>;
  /** Makes `number` wait for `blocker`, which is in this repository unless another is given. */
  addDependency(number: number, blocker: number, blockerRepo?: TestRepo): Promise<void>;

  /** Resolves to the new head. A new branch starts from the default one. */
  commit(branch: string, files: Files, options?: { message?: string } & Actor): Promise<string>;
  openPull(
    pull: { branch: string; title: string; body?: string; base?: string; draft?: boolean } & Actor,
  ): Promise<number>;
  /** By the writer unless `as` says otherwise, since nobody may judge their own pull request. */
  review(number: number, review: NewReview): Promise<void>;
  merge(number: number, actor?: Actor): Promise<void>;
  setStatus(sha: string, status: Status): Promise<void>;
  /** As by default on a real forge, the owner is an administrator and has the right to merge past the rules. */
  protect(branch: string, rules: { checks?: string[]; approvals?: number }): Promise<void>;

  /** The default branch, `defaultBranch` and open pull requests into it all follow. */
  renameBranch(from: string, to: string): Promise<void>;
  /** Updates `name`, `fullName`, `url` and `cloneUrl`. */
  rename(name: string): Promise<void>;
  archive(): Promise<void>;
  delete(): Promise<void>;

  issue(number: number): Promise<SeenIssue>;
  /** Oldest first. */
  comments(number: number): Promise<SeenComment[]>;
  /** In every state, oldest first. */
  pulls(): Promise<SeenPull[]>;
  /** The latest of each context. */
  statuses(sha: string): Promise<Status[]>;
  /** Heads by branch name. */
  branches(): Promise<Record<string, string>>;
  /** At a branch or commit, by default the default branch. Null if there is no such file. */
  file(path: string, ref?: string): Promise<string | null>;
  labels(): Promise<string[]>;
}

export function addressesOf(origin: string, owner: string, name: string) {
  const url = `${origin}/${owner}/${name}`;
  return { owner, name, fullName: `${owner}/${name}`, url, cloneUrl: `${url}.git` };
}
