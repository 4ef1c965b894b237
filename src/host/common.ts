// Calls that GitHub and Forgejo answer alike, and that both a tracker and a forge need.
import * as z from 'zod';
import type { Comment } from '../backlog/issue.ts';
import { HostError } from './error.ts';
import type { Identity } from './host.ts';
import { CommentReply, listOf, Login } from './payloads.ts';
import type { Rest } from './rest.ts';
import { unless } from './transport.ts';

interface Comments {
  comments: (number: number) => Promise<Comment[]>;
  comment: (number: number, body: string) => Promise<Comment>;
}

/** Both hosts serve the comments of a pull request as if it were an issue. */
export const commentsOn = (rest: Rest): Comments => ({
  comments: (number) => rest.list(listOf(CommentReply), 'GET /issues/{number}/comments', { number }),
  comment: (number, body) => rest.read(CommentReply, 'POST /issues/{number}/comments', { number, body }),
});

/**
 * Null if the thing is missing. A repository that is deleted, or closed to this credential, gives the same answer and
 * must not pass for a deleted issue, so then this throws.
 */
export async function unlessGone<Value>(rest: Rest, call: Promise<Value>): Promise<Value | null> {
  try {
    return await call;
  } catch (error) {
    if (!(error instanceof HostError) || error.fault !== 'not-found') throw error;
    await rest.send('GET');
    return null;
  }
}

/** Null for a token that may not ask, such as that of a CI job or one that is limited to some repositories. */
export async function ownerOfToken(root: Rest): Promise<Identity | null> {
  const login = await unless([403], root.read(Login, 'GET /user'));
  return login === null ? null : { login, owners: [login] };
}

const Role = z.object({ permissions: z.object({ pull: z.boolean().optional(), push: z.boolean() }).optional() });

/** What the account behind a token lacks. One that is said not even to read, as a CI job's is, has no role to judge. */
export async function roleLacks(rest: Rest): Promise<string[]> {
  const { permissions } = await rest.read(Role, 'GET');
  return permissions?.push === false && permissions.pull !== false ? ['write access'] : [];
}
