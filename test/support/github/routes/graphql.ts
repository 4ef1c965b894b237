// The GraphQL operations that Sluice sends, told apart by the field that each asks for.
import { authorise } from '../access.ts';
import { touch } from '../issues.ts';
import { pullOf, reviewDecision } from '../pulls.ts';
import { time } from '../render.ts';
import { Denial, found, keyOf, type Caller, type Hub, type Issue } from '../state.ts';
import { ok } from './route.ts';

type Variables = Record<string, string>;

const PAGE = 100;

function timelineItem({ label, reopened, by, at }: Issue['events'][number]) {
  if (label === null && !reopened) return { __typename: 'RenamedTitleEvent', createdAt: time(at) };
  // Unlike REST, GraphQL gives a bot's login without its suffix.
  const actor = { __typename: by.endsWith('[bot]') ? 'Bot' : 'User', login: by.replace('[bot]', '') };
  if (reopened) return { __typename: 'ReopenedEvent', createdAt: time(at), actor };
  return { __typename: 'LabeledEvent', createdAt: time(at), label: { name: label }, actor };
}

function history(hub: Hub, caller: Caller, { owner = '', repo: name = '', number, after }: Variables) {
  const repo = found(hub.names.get(keyOf(owner, name)));
  authorise(caller, repo, 'issues', false);
  const { createdAt, bodyEditedAt, events } = found(repo.issues.get(Number(number)));
  const end = Number(after ?? 0) + PAGE;
  const timelineItems = {
    nodes: events.slice(end - PAGE, end).map(timelineItem),
    pageInfo: { hasNextPage: end < events.length, endCursor: String(end) },
  };
  const lastEditedAt = bodyEditedAt === null ? null : time(bodyEditedAt);
  return { repository: { issue: { createdAt: time(createdAt), lastEditedAt, timelineItems } } };
}

function markReady(hub: Hub, caller: Caller, { id = '' }: Variables) {
  const [repoId, number] = id.split(':').map(Number);
  const repo = found(hub.repos.get(repoId!));
  authorise(caller, repo, 'pull_requests', true);
  const issue = pullOf(repo, number!);
  issue.pull.draft = false;
  touch(hub, repo, issue, 'ready_for_review');
  return { markPullRequestReadyForReview: { clientMutationId: null } };
}

function mergeRules(hub: Hub, caller: Caller, { owner = '', repo: name = '', number }: Variables) {
  const repo = found(hub.names.get(keyOf(owner, name)));
  authorise(caller, repo, 'pull_requests', false);
  const issue = pullOf(repo, Number(number));
  const isMergeQueueEnabled = repo.rules.get(issue.pull.base)?.mergeQueue ?? false;
  return { repository: { pullRequest: { reviewDecision: reviewDecision(repo, issue), isMergeQueueEnabled } } };
}

export function graphql(hub: Hub, caller: Caller, { query, variables }: { query: string; variables: Variables }) {
  try {
    if (query.includes('timelineItems')) return ok({ data: history(hub, caller, variables) });
    if (query.includes('markPullRequestReadyForReview')) return ok({ data: markReady(hub, caller, variables) });
    if (query.includes('reviewDecision')) return ok({ data: mergeRules(hub, caller, variables) });
    // Unlike `GET /user`, this answers an installation's token too.
    if (query.includes('viewer')) return ok({ data: { viewer: { login: caller.login } } });
  } catch (error) {
    if (!(error instanceof Denial)) throw error;
    return ok({
      data: null,
      errors: [{ type: error.status === 404 ? 'NOT_FOUND' : 'FORBIDDEN', message: error.message }],
    });
  }
  throw new Error(`The stand-in does not know this GraphQL operation: ${query}`);
}
