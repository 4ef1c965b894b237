// Calls that GitHub and Forgejo answer alike, and that both a tracker and a forge need.
import * as z from 'zod';
import type { Comment } from '../backlog/issue.ts';
import { HostError } from './error.ts';
import { CommentReply, listOf } from './payloads.ts';
import type { Rest } from './rest.ts';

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

const Role = z.object({ permissions: z.object({ push: z.boolean() }).optional() });

/** What the account behind a personal token lacks. */
export const roleLacks = async (rest: Rest): Promise<string[]> =>
  (await rest.read(Role, 'GET')).permissions?.push === false ? ['write access'] : [];
