// Everything that the stand-in remembers.
import type { KeyObject } from 'node:crypto';
import type { Status } from '../forge.ts';

export interface Comment {
  id: number;
  author: string;
  body: string;
  createdAt: number;
  updatedAt: number;
}

export interface Review {
  id: number;
  author: string;
  state: 'APPROVED' | 'CHANGES_REQUESTED' | 'COMMENTED';
  body: string;
  comments: { path: string; line: number; body: string }[];
}

export interface Pull {
  branch: string;
  base: string;
  head: string;
  draft: boolean;
  merged: boolean;
  reviewers: string[];
  reviews: Review[];
  /** The head and base that mergeability was last asked for. The first answer for a pair is "still computing". */
  askedFor: string | null;
}

export interface Issue {
  id: number;
  number: number;
  title: string;
  body: string | null;
  author: string;
  open: boolean;
  labels: string[];
  assignees: string[];
  comments: Comment[];
  /** A label added, or with a null label, the title changed. */
  events: { label: string | null; reopened?: true; by: string; at: number }[];
  blockers: { repo: Repo; issue: Issue }[];
  createdAt: number;
  updatedAt: number;
  bodyEditedAt: number | null;
  pull: Pull | null;
}

export type PullIssue = Issue & { pull: Pull };

export interface CheckRun {
  name: string;
  status?: 'queued' | 'in_progress' | 'completed' | 'waiting' | 'requested' | 'pending';
  conclusion?: 'success' | 'failure' | 'neutral' | 'cancelled' | 'skipped' | 'timed_out' | 'action_required';
  summary?: string;
  /** Makes it a job of GitHub Actions, with this log. */
  log?: string;
  /** A run replaces an earlier one of its name in its own suite only. The suite of a workflow run makes it a job. */
  suite?: number;
}

/** One run of a GitHub Actions workflow. It has no jobs while it is queued or awaits approval. */
export interface WorkflowRun extends Pick<CheckRun, 'status' | 'conclusion'> {
  workflow: string;
  /** By default, `pull_request`. */
  event?: string;
  /** A run that is run again keeps its suite, and starts anew. */
  startedAt?: number;
}

export interface Rules {
  checks?: string[];
  approvals?: number;
  upToDate?: boolean;
  mergeQueue?: boolean;
}

export interface Hook {
  id: number;
  url: string;
  secret: string;
  events: string[];
}

export interface Repo {
  id: number;
  owner: string;
  name: string;
  defaultBranch: string;
  private: boolean;
  archived: boolean;
  /** Private repositories on the free plan have none. */
  drafts: boolean;
  /** Whether a push may change `.github/workflows`. */
  workflowsPermission: boolean;
  /** While true, GitHub never finishes working out whether a pull request can merge. */
  stillComputing: boolean;
  lastNumber: number;
  issues: Map<number, Issue>;
  /** Least recently updated first, so that listing need not sort. */
  byUpdate: Issue[];
  pulls: PullIssue[];
  /** Where a transferred issue went; null if it was deleted. */
  gone: Map<number, { repo: Repo; number: number } | null>;
  labels: string[];
  statuses: (Status & { id: number; sha: string })[];
  checkRuns: (CheckRun & { id: number; sha: string })[];
  /** The id of each is also that of its check suite. */
  workflowRuns: (WorkflowRun & { id: number; sha: string; startedAt: number })[];
  rules: Map<string, Rules>;
  hooks: Hook[];
  /** Its git folder, once something has needed one. */
  dir: string | null;
}

export type Permissions = Record<string, string>;

export interface Caller {
  login: string;
  /** The permissions that a person's fine-grained token was not given. */
  lacks?: string[];
  /** What an installation token may do. A null `repoIds` means all of the account's repositories. */
  grant?: { account: string; repoIds: number[] | null; permissions: Permissions; expiresAt: number };
}

export interface Hub {
  origin: string;
  dir: string;
  /** In whole seconds, as milliseconds. */
  now(): number;
  nextId(): number;
  repos: Map<number, Repo>;
  /** By lower-case `owner/name`, former names included. */
  names: Map<string, Repo>;
  /** Owners that are organisations, not people. */
  organisations: Set<string>;
  tokens: Map<string, Caller>;
  /** Installed on every account. */
  app: { id: string; slug: string; publicKey: KeyObject; permissions: Permissions; accounts: string[] } | null;
  emit(repo: Repo, event: string, payload: () => object): void;
}

/** An answer other than success. */
export class Denial extends Error {
  readonly status: number;
  readonly extra: { errors?: object[]; headers?: Record<string, string> };

  constructor(status: number, message: string, extra: Denial['extra'] = {}) {
    super(message);
    this.status = status;
    this.extra = extra;
  }
}

export const invalid = (resource: string, message: string, code = 'custom') =>
  new Denial(422, 'Validation Failed', { errors: [{ resource, code, message }] });

export function found<Value>(value: Value | null | undefined): Value {
  if (value === null || value === undefined) throw new Denial(404, 'Not Found');
  return value;
}

export const keyOf = (owner: string, name: string) => `${owner}/${name}`.toLowerCase();

export function addRepo(hub: Hub, fields: Pick<Repo, 'owner' | 'name'> & Partial<Repo>): Repo {
  const repo: Repo = {
    id: hub.nextId(),
    defaultBranch: 'main',
    private: false,
    archived: false,
    drafts: true,
    workflowsPermission: true,
    stillComputing: false,
    lastNumber: 0,
    issues: new Map(),
    byUpdate: [],
    pulls: [],
    gone: new Map(),
    labels: [],
    statuses: [],
    checkRuns: [],
    workflowRuns: [],
    rules: new Map(),
    hooks: [],
    dir: null,
    ...fields,
  };
  hub.repos.set(repo.id, repo);
  hub.names.set(keyOf(repo.owner, repo.name), repo);
  return repo;
}
