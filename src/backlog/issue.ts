/** An issue as its tracker shows it. */
export interface TrackerIssue {
  /** Within its project. It says nothing about the numbers of pull requests. */
  number: number;
  open: boolean;
  title: string;
  body: string;
  url: string;
  author: string;
  labels: string[];
  assignees: string[];
  milestone: string | null;
  comments: number;
  /** False when the tracker says that it has no open dependency, which saves asking. */
  mayBeBlocked: boolean;
  createdAt: number;
  updatedAt: number;
}

/** Enough of a pull request to tell which issues it would close. */
export interface PullSummary {
  number: number;
  open: boolean;
  title: string;
  body: string;
  updatedAt: number;
}

/** On an issue or a pull request. Within either, a later comment has a higher id. */
export interface Comment {
  id: number;
  author: string;
  body: string;
  createdAt: number;
  updatedAt: number;
}
