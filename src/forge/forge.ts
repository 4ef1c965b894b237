// The one interface that every forge implements. Times are milliseconds since the epoch.
import type { Ticket } from '../backlog/ticket.ts';
import type { ForgeKind } from '../protocol/vocabulary.ts';

export type { Ticket };

export interface Repository {
  id: number;
  owner: string;
  name: string;
  defaultBranch: string;
  cloneUrl: string;
  archived: boolean;
}

export interface TicketQuery {
  /** Open and closed tickets updated since then; null for all open ones. */
  since: number | null;
  /** From the previous page's `next`. */
  page: string | null;
  /** From an earlier first page of the same query. */
  etag: string | null;
}

export interface TicketPage {
  /** Empty when the ETag still matched. A ticket may come on more than one page. */
  tickets: Ticket[];
  /** Opaque and storable: a later invocation can go on from it. */
  next: string | null;
  etag: string | null;
  /** The forge's own clock. */
  at: number;
}

export interface Comment {
  id: number;
  author: string;
  body: string;
  createdAt: number;
  updatedAt: number;
}

export interface History {
  /** Every time that a label was added, oldest first. */
  labelled: { label: string; by: string; at: number }[];
  /** When the title or body last changed (or its creation); null where the forge cannot tell. */
  editedAt: number | null;
}

export interface Blocker {
  /** `owner/name` */
  repo: string;
  number: number;
}

export interface Pull {
  number: number;
  url: string;
  author: string;
  state: 'open' | 'merged' | 'closed';
  draft: boolean;
  body: string;
  branch: string;
  base: string;
  fromFork: boolean;
  head: string;
  /** `conflict` may be passing on Forgejo, which answers the same while it is still checking. */
  mergeable: 'yes' | 'conflict' | 'unknown';
}

export interface Check {
  name: string;
  /** `skipped` covers neutral results too: it is neither a success nor a failure. */
  state: 'pending' | 'success' | 'failure' | 'skipped';
  /** What the check said about itself, and where to read more. */
  detail: string;
  /** Names its log for `checkLog`, where the forge keeps one. */
  logId: number | null;
}

export interface Review {
  id: number;
  author: string;
  /** `other` covers comments and dismissed reviews. Unsubmitted ones are left out. */
  state: 'approved' | 'changes-requested' | 'other';
  body: string;
}

/** The rules are those that the forge shows to a writer. There may be more. */
export interface Branch {
  head: string;
  /** Checks that a merge needs. */
  checks: string[];
  approvals: number;
  signedCommits: boolean;
}

export interface MergeRequest {
  number: number;
  sha: string;
  method: 'squash' | 'merge' | 'rebase';
  title: string;
  message: string;
}

export type MergeAnswer =
  | { kind: 'accepted' }
  | { kind: 'head-moved' }
  /** Branch rules, a conflict, or a person who merged first: read the pull request to learn which. */
  | { kind: 'refused'; message: string };

/** Lists are read whole, every page, unless they return a `next`. */
export interface RepoApi {
  tickets(query: TicketQuery): Promise<TicketPage>;
  /** Null once it is deleted or transferred. */
  ticket(number: number): Promise<Ticket | null>;
  /** Oldest first. */
  comments(number: number): Promise<Comment[]>;
  history(number: number): Promise<History>;
  openBlockers(number: number): Promise<Blocker[]>;
  canWrite(login: string): Promise<boolean>;
  /** Null if there is no such branch. */
  branch(name: string): Promise<Branch | null>;
  /** The rights that Sluice needs here and the credential is known to lack. A token's own limits are not shown. */
  lacks(): Promise<string[]>;

  comment(number: number, body: string): Promise<Comment>;
  editComment(id: number, body: string): Promise<void>;
  /** Makes the labels that the repository lacks, whatever their case, and returns their names. */
  createLabels(labels: { name: string; color: string; description: string }[]): Promise<string[]>;
  /** Creates any that the repository lacks. */
  addLabels(number: number, names: string[]): Promise<void>;
  /** Those that the issue does not have are ignored. */
  removeLabels(number: number, names: string[]): Promise<void>;
  closeIssue(number: number): Promise<void>;

  pull(number: number): Promise<Pull>;
  /** The newest pull request, in any state, from this repository's `branch` into `base`. */
  findPull(branch: string, base: string): Promise<Pull | null>;
  /** Opens it ready where the repository has no drafts. */
  openPull(pull: { branch: string; base: string; title: string; body: string; draft: boolean }): Promise<Pull>;
  editPull(number: number, body: string): Promise<void>;
  markReady(number: number): Promise<void>;
  requestReviewers(number: number, logins: string[]): Promise<void>;
  /** Oldest first. */
  reviews(number: number): Promise<Review[]>;
  reviewComments(number: number, reviewId: number): Promise<{ path: string; line: number | null; body: string }[]>;
  /** Statuses and check runs together, the latest of each. Throws if either list cannot be read. */
  checks(sha: string): Promise<Check[]>;
  /** The end of a check's log; null if it cannot be had. */
  checkLog(logId: number): Promise<string | null>;
  setStatus(
    sha: string,
    status: { context: string; state: 'pending' | 'success' | 'failure'; description: string },
  ): Promise<void>;
  merge(request: MergeRequest): Promise<MergeAnswer>;
  /** A branch that is already gone is no error. */
  deleteBranch(branch: string): Promise<void>;

  /** A short-lived token for this repository alone; null unless the credential is a GitHub App. */
  gitToken(): Promise<{ token: string; expiresAt: number } | null>;
  /** Adds the webhook, or updates the one at that address. */
  registerWebhook(url: string, secret: string): Promise<void>;
}

export interface Forge {
  /** The login that the credential posts as, and the owners that it is trusted for by default. */
  identity(): Promise<{ login: string; owners: string[] }>;
  /** Follows a rename. */
  repository(owner: string, name: string): Promise<Repository>;
  /** One page of an owner's repositories, private ones included. */
  repositories(owner: string, page: string | null): Promise<{ repositories: Repository[]; next: string | null }>;
  repo(repository: Pick<Repository, 'id' | 'owner' | 'name'>): RepoApi;
}

export type Credential = { token: string } | { appId: string; privateKey: string };

export interface ForgeOptions {
  kind: ForgeKind;
  /** The web root, such as `https://github.com`. */
  origin: string;
  credential: Credential;
  /**
   * Every request goes through this, so that the caller can count them. An error of the caller's own class passes
   * through unchanged; the built-in ones are how a connection fails, and become an `outage`.
   */
  fetch: (input: string | URL | Request, init?: RequestInit) => Promise<Response>;
}
