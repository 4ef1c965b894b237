// The calls that are the same on both forges.
import * as z from 'zod';
import { clip } from '../protocol/text.ts';
import { ForgeError } from './error.ts';
import type { RepoApi, Ticket } from './forge.ts';
import { CommentReply, listOf, TicketReply } from './payloads.ts';
import type { Rest } from './rest.ts';

const STATUS_DESCRIPTION_LIMIT = 140;

type CommonApi = Pick<
  RepoApi,
  'comments' | 'comment' | 'editComment' | 'closeIssue' | 'editPull' | 'requestReviewers' | 'setStatus'
>;

export const commonApi = (rest: Rest): CommonApi => ({
  comments: (number) => rest.list(listOf(CommentReply), 'GET /issues/{number}/comments', { number }),
  comment: (number, body) => rest.read(CommentReply, 'POST /issues/{number}/comments', { number, body }),
  editComment: (id, body) => rest.write('PATCH /issues/comments/{id}', { id, body }),
  closeIssue: (number) => rest.write('PATCH /issues/{number}', { number, state: 'closed' }),
  editPull: (number, body) => rest.write('PATCH /pulls/{number}', { number, body }),
  async requestReviewers(number, reviewers) {
    if (reviewers.length > 0) await rest.write('POST /pulls/{number}/requested_reviewers', { number, reviewers });
  },
  setStatus: (sha, status) =>
    rest.write('POST /statuses/{sha}', {
      sha,
      ...status,
      description: clip(status.description, STATUS_DESCRIPTION_LIMIT),
    }),
});

/**
 * Null if the thing is missing. A repository that is deleted, or closed to this credential, gives the same answer and
 * must not pass for a deleted issue, so then this throws.
 */
export async function unlessGone<Value>(rest: Rest, call: Promise<Value>): Promise<Value | null> {
  try {
    return await call;
  } catch (error) {
    if (!(error instanceof ForgeError) || error.fault !== 'not-found') throw error;
    await rest.send('GET');
    return null;
  }
}

const Role = z.object({ permissions: z.object({ push: z.boolean() }).optional() });

/** What the account behind a personal token lacks. */
export const roleLacks = async (rest: Rest): Promise<string[]> =>
  (await rest.read(Role, 'GET')).permissions?.push === false ? ['write access'] : [];

export const readTicket = (rest: Rest, number: number): Promise<Ticket | null> =>
  unlessGone(rest, rest.read(TicketReply, 'GET /issues/{number}', { number }));
