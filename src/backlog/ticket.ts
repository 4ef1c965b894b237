/** An issue, or a pull request as the issue list shows it. */
export interface Ticket {
  number: number;
  isPull: boolean;
  open: boolean;
  title: string;
  body: string;
  url: string;
  author: string;
  labels: string[];
  assignees: string[];
  milestone: string | null;
  comments: number;
  /** False when the forge says that it has no open dependency, which saves asking. */
  mayBeBlocked: boolean;
  createdAt: number;
  updatedAt: number;
}
