// The parts of a reply that both forges spell alike.
import * as z from 'zod';
import type { Comment, Pull, Repository, Ticket } from './forge.ts';

export const Time = z.string().transform(Date.parse).pipe(z.number());
export const Text = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
/** Both forges call a deleted account "ghost". */
export const Login = z
  .object({ login: z.string() })
  .nullable()
  .transform((user) => user?.login ?? 'ghost');
export const Label = z.object({ id: z.number(), name: z.string() });

/** Forgejo sends null for an empty list. */
export const listOf = <Item>(item: z.ZodType<Item>): z.ZodType<Item[]> =>
  z
    .array(item)
    .nullable()
    .transform((items) => items ?? []);

export const timestamp = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');

export const RepositoryReply = z
  .object({
    id: z.number(),
    name: z.string(),
    owner: Login,
    default_branch: z.string(),
    clone_url: z.string(),
    archived: z.boolean(),
  })
  .transform(({ default_branch, clone_url, ...same }): Repository => ({
    ...same,
    defaultBranch: default_branch,
    cloneUrl: clone_url,
  }));

export const TicketReply = z
  .object({
    number: z.number(),
    state: z.string(),
    title: z.string(),
    body: Text,
    html_url: z.string(),
    user: Login,
    labels: listOf(Label),
    assignees: listOf(Login).default([]),
    milestone: z.object({ title: z.string() }).nullish(),
    comments: z.number(),
    pull_request: z.object({}).nullish(),
    issue_dependencies_summary: z.object({ blocked_by: z.number() }).nullish(),
    created_at: Time,
    updated_at: Time,
  })
  .transform((issue): Ticket => ({
    number: issue.number,
    isPull: Boolean(issue.pull_request),
    open: issue.state === 'open',
    title: issue.title,
    body: issue.body,
    url: issue.html_url,
    author: issue.user,
    labels: issue.labels.map(({ name }) => name),
    assignees: issue.assignees,
    milestone: issue.milestone?.title ?? null,
    comments: issue.comments,
    mayBeBlocked: !issue.pull_request && issue.issue_dependencies_summary?.blocked_by !== 0,
    createdAt: issue.created_at,
    updatedAt: issue.updated_at,
  }));

export const CommentReply = z
  .object({ id: z.number(), user: Login, body: Text, created_at: Time, updated_at: Time })
  .transform(({ id, user, body, created_at, updated_at }): Comment => ({
    id,
    author: user,
    body,
    createdAt: created_at,
    updatedAt: updated_at,
  }));

const Side = z.object({
  ref: z.string(),
  label: Text,
  sha: z.string(),
  /** Null once a fork is deleted. */
  repo: z.object({ id: z.number() }).nullable(),
});

export const PullFields = z.object({
  number: z.number(),
  html_url: z.string(),
  user: Login,
  state: z.string(),
  merged_at: z.string().nullish(),
  draft: z.boolean().default(false),
  body: Text,
  head: Side,
  base: Side,
  mergeable: z.boolean().nullish(),
});

export const toPull = (pull: z.infer<typeof PullFields>): Pull => ({
  number: pull.number,
  url: pull.html_url,
  author: pull.user,
  state: pull.merged_at ? 'merged' : pull.state === 'open' ? 'open' : 'closed',
  draft: pull.draft,
  body: pull.body,
  branch: pull.head.ref,
  base: pull.base.ref,
  fromFork: pull.head.repo?.id !== pull.base.repo?.id,
  head: pull.head.sha,
  mergeable: typeof pull.mergeable !== 'boolean' ? 'unknown' : pull.mergeable ? 'yes' : 'conflict',
});

export const HookReply = z.object({ id: z.number(), config: z.object({ url: z.string().optional() }) });

/** What a check said about itself, and where to read more. */
export const detailOf = (...parts: string[]): string => parts.filter(Boolean).join('\n');

/** Reads back a page token that an adapter made with `JSON.stringify`. */
export const cursorIn = <Cursor>(schema: z.ZodType<Cursor>, token: string | null): Cursor | null =>
  token === null ? null : schema.parse(JSON.parse(token));
