// The interface that every issue tracker implements. Times are milliseconds since the epoch.
import type { Comment, PullSummary, TrackerIssue } from '../backlog/issue.ts';

/** Where issues are numbered: a repository on a git host, a team or a project in a tracker of its own. */
export interface Project {
  /** What its issues' keys begin with, such as `acme/api#`. */
  keyPrefix: string;
}

export interface IssueQuery {
  /** Open and closed issues updated since then; null for all open ones. */
  since: number | null;
  /** From the previous page's `next`. */
  page: string | null;
  /** From an earlier first page of the same query. */
  etag: string | null;
}

export interface IssuePage {
  /** Empty when the ETag still matched. An issue may come on more than one page. */
  issues: TrackerIssue[];
  /** A git host lists its pull requests among the issues, which saves polling the forge as well. */
  pulls: PullSummary[];
  /** Opaque and storable: a later invocation can go on from it. */
  next: string | null;
  etag: string | null;
  /** The tracker's own clock. */
  at: number;
}

export interface History {
  /** Every time that a label was added, oldest first. */
  labelled: { label: string; by: string; at: number }[];
  /** When the title or body last changed (or its creation); null where the tracker cannot tell. */
  editedAt: number | null;
  /** The last time that it was reopened. */
  reopened: { by: string; at: number } | null;
}

export interface Blocker {
  key: string;
  /** Its number, if it is an issue of the same project. Only then does sync see it close. */
  number: number | null;
}

/** One project's issues, by their numbers in it. Lists are read whole, every page, unless they return a `next`. */
export interface Tracker {
  issues(query: IssueQuery): Promise<IssuePage>;
  /** Null once it is deleted or transferred. */
  issue(number: number): Promise<TrackerIssue | null>;
  /** Oldest first. */
  comments(number: number): Promise<Comment[]>;
  history(number: number): Promise<History>;
  /** What the tracker itself records as blocking the issue, and is still open. */
  openDependencies(number: number): Promise<Blocker[]>;
  /**
   * What `repo#number` in a text stands for, on this host; `repo` is null for the project itself. On a git host it may be
   * a pull request. Null if there is none that the credential can see.
   */
  lookUp(repo: string | null, number: number): Promise<(Blocker & { open: boolean }) | null>;
  canWrite(login: string): Promise<boolean>;

  comment(number: number, body: string): Promise<Comment>;
  editComment(id: number, body: string): Promise<void>;
  /** Makes the labels that the project lacks, whatever their case, and returns their names. */
  createLabels(labels: { name: string; color: string; description: string }[]): Promise<string[]>;
  /** Creates any that the project lacks. */
  addLabels(number: number, names: string[]): Promise<void>;
  /** Those that the issue does not have are ignored. */
  removeLabels(number: number, names: string[]): Promise<void>;
  closeIssue(number: number): Promise<void>;
}
