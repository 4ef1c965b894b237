import * as z from 'zod';
import { unlessGone } from '../../host/common.ts';
import { graphql } from '../../host/github/graphql.ts';
import { Login, Text } from '../../host/payloads.ts';
import type { Rest } from '../../host/rest.ts';
import { answered } from '../../host/transport.ts';
import { PullFields, toPull } from '../common.ts';
import type { ForgeRepo, Pull, Review } from '../forge.ts';

const PullReply = PullFields.transform(toPull);
const Draft = z.object({ node_id: z.string(), draft: z.boolean().default(false) });
const Reviews = z.array(z.object({ id: z.number(), user: Login, state: z.string(), body: Text }));
const ReviewComments = z.array(
  z.object({ pull_request_review_id: z.number().nullable(), path: z.string(), line: z.number().nullish(), body: Text }),
);

const VERDICTS: Record<string, Review['state']> = { APPROVED: 'approved', CHANGES_REQUESTED: 'changes-requested' };

const MARK_READY = `mutation ($id: ID!) {
  markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId }
}`;

type PullsApi = Pick<
  ForgeRepo,
  'pull' | 'findPull' | 'openPull' | 'markReady' | 'reviews' | 'reviewComments' | 'deleteBranch'
>;

export const pullsApi = (rest: Rest, owner: string): PullsApi => ({
  pull: (number) => unlessGone(rest, rest.read(PullReply, 'GET /pulls/{number}', { number })),

  async findPull(branch, base) {
    const filter = { head: `${owner}:${branch}`, base, state: 'all', sort: 'created', direction: 'desc' };
    const pulls = await rest.list(z.array(PullReply), 'GET /pulls', filter);
    return pulls.find((pull) => !pull.fromFork && pull.branch === branch) ?? null;
  },

  async openPull({ branch, draft, ...fields }) {
    const open = (asDraft: boolean): Promise<Pull> =>
      rest.read(PullReply, 'POST /pulls', { ...fields, head: branch, draft: asDraft });
    try {
      return await open(draft);
    } catch (error) {
      if (answered(error, 422) && /draft pull requests are not supported/i.test(error.detail)) return open(false);
      throw error;
    }
  },

  async markReady(number) {
    const { node_id: id, draft } = await rest.read(Draft, 'GET /pulls/{number}', { number });
    if (draft) await graphql(rest, z.unknown(), MARK_READY, { id });
  },

  async reviews(number) {
    return (await rest.list(Reviews, 'GET /pulls/{number}/reviews', { number }))
      .filter(({ state }) => state !== 'PENDING')
      .map(({ id, user, state, body }) => ({ id, author: user, state: VERDICTS[state] ?? 'other', body }));
  },

  // One review's own list promises only positions in the diff, not lines of the file.
  async reviewComments(number, reviewId) {
    return (await rest.list(ReviewComments, 'GET /pulls/{number}/comments', { number }))
      .filter((comment) => comment.pull_request_review_id === reviewId)
      .map(({ path, line, body }) => ({ path, line: line ?? null, body }));
  },

  async deleteBranch(branch) {
    try {
      await rest.write('DELETE /git/refs/{ref}', { ref: `heads/${branch}` });
    } catch (error) {
      if (!answered(error, 404, 422) || !/does not exist/i.test(error.detail)) throw error;
    }
  },
});
