// The parts of a reply that GitHub and Forgejo spell alike.
import * as z from 'zod';
import type { Comment } from '../backlog/issue.ts';
import type { Repository } from './host.ts';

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

export const CommentReply = z
  .object({ id: z.number(), user: Login, body: Text, created_at: Time, updated_at: Time })
  .transform(({ id, user, body, created_at, updated_at }): Comment => ({
    id,
    author: user,
    body,
    createdAt: created_at,
    updatedAt: updated_at,
  }));

/** Reads back a page token that an adapter made with `JSON.stringify`. */
export const cursorIn = <Cursor>(schema: z.ZodType<Cursor>, token: string | null): Cursor | null =>
  token === null ? null : schema.parse(JSON.parse(token));
