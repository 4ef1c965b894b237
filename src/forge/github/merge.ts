// GitHub's merge call takes administrators, and anyone on a bypass list, past a branch's rules without being asked to.
// So the call is made only straight after GitHub has said that no rule stands in the way.
import * as z from 'zod';
import { hasFault } from '../../host/error.ts';
import { graphql } from '../../host/github/graphql.ts';
import type { RepoName } from '../../host/host.ts';
import { Text } from '../../host/payloads.ts';
import type { Rest } from '../../host/rest.ts';
import { answered } from '../../host/transport.ts';
import type { MergeAnswer, MergeRequest } from '../forge.ts';
import { hasNoRules } from './branches.ts';

const Standing = z.object({
  state: z.string(),
  draft: z.boolean().default(false),
  mergeable_state: Text,
  head: z.object({ sha: z.string() }),
  base: z.object({ ref: z.string() }),
});

const RULES_QUERY = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { reviewDecision isMergeQueueEnabled } }
}`;
const Rules = z
  .object({
    repository: z.object({ pullRequest: z.object({ reviewDecision: Text, isMergeQueueEnabled: z.boolean() }) }),
  })
  .transform(({ repository }) => repository.pullRequest);

/** `unstable` means that a check which no rule wants has not passed. */
const MERGEABLE = ['clean', 'unstable', 'has_hooks'];

const unmet = (message: string): MergeAnswer => ({ kind: 'rules-unmet', message });

/** Null if nothing stands in the way. */
async function obstacleTo(rest: Rest, { owner, name }: RepoName, request: MergeRequest): Promise<MergeAnswer | null> {
  const { number, sha } = request;
  const pull = await rest.read(Standing, 'GET /pulls/{number}', { number });
  if (pull.state !== 'open') return { kind: 'refused', message: 'It is not open' };
  if (pull.draft) return { kind: 'refused', message: 'It is still a draft' };
  if (pull.head.sha !== sha) return { kind: 'head-moved' };
  if (pull.mergeable_state === 'dirty') return { kind: 'refused', message: 'It conflicts with its base' };

  const rules = await graphql(rest, Rules, RULES_QUERY, { owner, repo: name, number }).catch((error: unknown) =>
    hasFault(error, 'forbidden') ? null : Promise.reject(error),
  );
  if (rules?.reviewDecision === 'REVIEW_REQUIRED') return unmet('It needs an approving review');
  if (rules?.reviewDecision === 'CHANGES_REQUESTED') return unmet('A reviewer has asked for changes');
  if (rules?.isMergeQueueEnabled) return unmet("Someone must add it to GitHub's merge queue");
  if (pull.mergeable_state === 'blocked') return unmet('GitHub calls it blocked');

  // GitHub can take long to work the state out, and starts again whenever the base moves.
  if (MERGEABLE.includes(pull.mergeable_state) || (await hasNoRules(rest, pull.base.ref))) return null;
  return pull.mergeable_state === 'behind' ? unmet('Its branch must be up to date') : { kind: 'rules-unknown' };
}

export async function merge(rest: Rest, repository: RepoName, request: MergeRequest): Promise<MergeAnswer> {
  const obstacle = await obstacleTo(rest, repository, request);
  if (obstacle) return obstacle;
  const { number, sha, method, title, message } = request;
  try {
    const fields = { sha, merge_method: method, commit_title: title, commit_message: message };
    await rest.write('PUT /pulls/{number}/merge', { number, ...fields });
    return { kind: 'accepted' };
  } catch (error) {
    if (answered(error, 409)) return { kind: 'head-moved' };
    if (answered(error, 405, 422)) return { kind: 'refused', message: error.detail };
    throw error;
  }
}
