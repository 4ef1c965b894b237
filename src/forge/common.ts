// What GitHub's and Forgejo's forges have in common.
import * as z from 'zod';
import { commentsOn } from '../host/common.ts';
import { hasFault, isPermanent } from '../host/error.ts';
import { Login, Text, Time } from '../host/payloads.ts';
import type { Rest } from '../host/rest.ts';
import { clip } from '../protocol/text.ts';
import type { Check, ForgeRepo, Pull } from './forge.ts';

const STATUS_DESCRIPTION_LIMIT = 140;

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
  merged_at: Time.nullish(),
  draft: z.boolean().default(false),
  title: z.string(),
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
  mergedAt: pull.merged_at ?? null,
  draft: pull.draft,
  title: pull.title,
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

/** One list of checks or, if the credential may not read it, an entry called `name` that says so. */
export async function orUnreadable(name: string, reading: Promise<Check[]>): Promise<Check[]> {
  try {
    return await reading;
  } catch (error) {
    if (!hasFault(error, 'forbidden')) throw error;
    return [{ name, state: 'unreadable', detail: error.message, logId: null }];
  }
}

/** A forge refuses the whole list for one name in it, such as the author's. Then each is asked alone. */
async function requestReviewers(rest: Rest, number: number, logins: string[]): Promise<void> {
  const ask = (reviewers: string[]): Promise<void> =>
    rest.write('POST /pulls/{number}/requested_reviewers', { number, reviewers });
  try {
    if (logins.length > 0) await ask(logins);
  } catch (error) {
    if (!isPermanent(error) || logins.length === 1) throw error;
    let refused = 0;
    for (const login of logins)
      await ask([login]).catch((own: unknown) => (isPermanent(own) ? refused++ : Promise.reject(own)));
    if (refused === logins.length) throw error;
  }
}

type Common = Pick<ForgeRepo, 'pullComments' | 'commentOnPull' | 'editPull' | 'requestReviewers' | 'setStatus'>;

export const commonForge = (rest: Rest): Common => ({
  pullComments: commentsOn(rest).comments,
  commentOnPull: commentsOn(rest).comment,
  editPull: (number, body) => rest.write('PATCH /pulls/{number}', { number, body }),
  requestReviewers: (number, logins) => requestReviewers(rest, number, logins),
  setStatus: (sha, status) =>
    rest.write('POST /statuses/{sha}', {
      sha,
      ...status,
      description: clip(status.description, STATUS_DESCRIPTION_LIMIT),
    }),
});
