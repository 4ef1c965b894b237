// The one interface that every forge implements. Times are milliseconds since the epoch.
import type { Comment } from '../backlog/issue.ts';
import type { Account, Repository } from '../host/host.ts';

export interface Pull {
  number: number;
  url: string;
  author: string;
  state: 'open' | 'merged' | 'closed';
  mergedAt: number | null;
  draft: boolean;
  title: string;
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
  /**
   * `skipped` covers neutral results too: it is neither a success nor a failure. `needs-approval` waits for a person.
   * `unreadable` stands for a whole list of checks that the credential may not read.
   */
  state: 'pending' | 'success' | 'failure' | 'skipped' | 'cancelled' | 'needs-approval' | 'unreadable';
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
  | { kind: 'rules-unmet'; message: string }
  /** The forge is still working out whether the base's rules are met. */
  | { kind: 'rules-unknown' }
  /** Anything else, such as a conflict, or a person who merged first: read the pull request to learn which. */
  | { kind: 'refused'; message: string };

/** One repository's branches, pull requests, reviews and checks. Lists are read whole, every page. */
export interface ForgeRepo {
  canWrite(login: string): Promise<boolean>;
  /** Null if there is no such branch. */
  branch(name: string): Promise<Branch | null>;
  /** The rights that Sluice needs here and the credential is known to lack. A token's own limits are not shown. */
  lacks(): Promise<string[]>;

  /** Null once it is deleted. */
  pull(number: number): Promise<Pull | null>;
  /** Oldest first. */
  pullComments(number: number): Promise<Comment[]>;
  commentOnPull(number: number, body: string): Promise<Comment>;
  /** The newest pull request, in any state, from this repository's `branch` into `base`. */
  findPull(branch: string, base: string): Promise<Pull | null>;
  /** Opens it ready where the repository has no drafts. */
  openPull(pull: { branch: string; base: string; title: string; body: string; draft: boolean }): Promise<Pull>;
  editPull(number: number, body: string): Promise<void>;
  markReady(number: number): Promise<void>;
  /** Leaves out those who cannot be asked, and throws only if that is all of them. */
  requestReviewers(number: number, logins: string[]): Promise<void>;
  /** Oldest first. */
  reviews(number: number): Promise<Review[]>;
  reviewComments(number: number, reviewId: number): Promise<{ path: string; line: number | null; body: string }[]>;
  /**
   * Statuses and check runs together, the newest of each. `forMerge` may spend another call to find CI that is on its
   * way and has reported nothing yet.
   */
  checks(sha: string, options?: { forMerge: boolean }): Promise<Check[]>;
  /** The end of a check's log; null if it cannot be had. */
  checkLog(logId: number): Promise<string | null>;
  setStatus(
    sha: string,
    status: { context: string; state: 'pending' | 'success' | 'failure'; description: string },
  ): Promise<void>;
  /** Never merges past a branch rule, even if the credential has that right. */
  merge(request: MergeRequest): Promise<MergeAnswer>;
  /** A branch that is already gone is no error. */
  deleteBranch(branch: string): Promise<void>;

  /** A short-lived token for this repository alone; null unless the credential is a GitHub App. */
  gitToken(): Promise<{ token: string; expiresAt: number } | null>;
  /** Adds the webhook, or updates the one at that address. */
  registerWebhook(url: string, secret: string): Promise<void>;
}

export interface Forge extends Account {
  /** Follows a rename. */
  repository(owner: string, name: string): Promise<Repository>;
  repo(repository: Pick<Repository, 'id' | 'owner' | 'name'>): ForgeRepo;
}
