import * as z from 'zod';
import { unlessGone } from '../../host/common.ts';
import { every, numbered } from '../../host/forgejo/pages.ts';
import { listOf, Login, Text } from '../../host/payloads.ts';
import type { Rest } from '../../host/rest.ts';
import { answered, unless } from '../../host/transport.ts';
import { PullFields, toPull } from '../common.ts';
import type { ForgeRepo, Pull, Review } from '../forge.ts';

/** A draft is a pull request whose title starts like this. */
const DRAFT_PREFIX = /^(\s*(WIP:|\[WIP\])\s*)+/i;

const PullReply = PullFields.transform((pull): Pull => ({
  ...toPull(pull),
  // Once the branch is deleted, only the label has its name.
  ...(pull.head.ref.startsWith('refs/pull/') && { branch: pull.head.label }),
  // Neither a draft nor a closed one is ever called mergeable, whatever its changes.
  ...((pull.draft || pull.state !== 'open') && { mergeable: 'unknown' }),
}));
const Title = z.object({ title: z.string() });
const ReviewReply = z.object({ id: z.number(), user: Login, state: z.string(), body: Text, dismissed: z.boolean() });
const ReviewComments = listOf(z.object({ path: z.string(), position: z.number(), body: Text }));

const VERDICTS: Record<string, Review['state']> = { APPROVED: 'approved', REQUEST_CHANGES: 'changes-requested' };
const UNSUBMITTED = ['PENDING', 'REQUEST_REVIEW'];
/** Forgejo starts each such refusal alike. Gitea gives the reason alone. */
const UNMET_RULE = /\[reason:|approvals|status checks|requested changes|review requests|is behind|protected files/i;

type PullsApi = Pick<
  ForgeRepo,
  'pull' | 'findPull' | 'openPull' | 'markReady' | 'reviews' | 'reviewComments' | 'merge' | 'deleteBranch'
>;

export const pullsApi = (rest: Rest): PullsApi => ({
  pull: (number) => unlessGone(rest, rest.read(PullReply, 'GET /pulls/{number}', { number })),

  // The direct look-up gives any one that matches, so after a closed one the list is searched for a newer.
  async findPull(branch, base) {
    const some = await unless([404], rest.read(PullReply, 'GET /pulls/{base}/{branch}', { base, branch }));
    if (some === null || some.state === 'open') return some;
    for await (const pull of numbered(rest, PullReply.nullable(), 'GET /pulls', { state: 'all' }))
      if (pull && !pull.fromFork && pull.branch === branch && pull.base === base) return pull;
    return some;
  },

  openPull({ branch, title, draft, ...fields }) {
    const plain = title.replace(DRAFT_PREFIX, '') || title;
    return rest.read(PullReply, 'POST /pulls', { ...fields, head: branch, title: draft ? `WIP: ${plain}` : plain });
  },

  async markReady(number) {
    const { title } = await rest.read(Title, 'GET /pulls/{number}', { number });
    if (DRAFT_PREFIX.test(title))
      await rest.write('PATCH /pulls/{number}', { number, title: title.replace(DRAFT_PREFIX, '') });
  },

  async reviews(number) {
    return (await every(rest, ReviewReply, 'GET /pulls/{number}/reviews', { number }))
      .filter(({ state }) => !UNSUBMITTED.includes(state))
      .map(({ id, user, state, body, dismissed }) => ({
        id,
        author: user,
        state: dismissed ? 'other' : (VERDICTS[state] ?? 'other'),
        body,
      }));
  },

  async reviewComments(number, id) {
    const comments = await rest.read(ReviewComments, 'GET /pulls/{number}/reviews/{id}/comments', { number, id });
    return comments.map(({ path, position, body }) => ({ path, line: position || null, body }));
  },

  // The rules bind an administrator too, as long as `force_merge` is not sent.
  async merge({ number, sha, method, title, message }) {
    try {
      const fields = { Do: method, head_commit_id: sha, MergeTitleField: title, MergeMessageField: message };
      await rest.write('POST /pulls/{number}/merge', { number, ...fields });
      return { kind: 'accepted' };
    } catch (error) {
      if (!answered(error, 405, 409)) throw error;
      if (error.detail.includes('head out of date')) return { kind: 'head-moved' };
      if (UNMET_RULE.test(error.detail)) return { kind: 'rules-unmet', message: error.detail };
      return { kind: 'refused', message: error.detail || 'The pull request cannot be merged' };
    }
  },

  async deleteBranch(branch) {
    await unlessGone(rest, rest.send('DELETE /branches/{branch}', { branch }));
  },
});
