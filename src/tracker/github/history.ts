// Only GraphQL tells when an issue's body was last edited.
import * as z from 'zod';
import { graphql } from '../../host/github/graphql.ts';
import type { Repository } from '../../host/host.ts';
import { Time } from '../../host/payloads.ts';
import { MOST_PAGES, type Rest, tooLong } from '../../host/rest.ts';
import { SECOND } from '../../protocol/duration.ts';
import type { History } from '../tracker.ts';

const QUERY = `query ($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) {
    issue(number: $number) {
      createdAt
      lastEditedAt
      timelineItems(itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT, REOPENED_EVENT], first: 100, after: $after) {
        nodes {
          __typename
          ... on LabeledEvent { createdAt label { name } actor { __typename login } }
          ... on RenamedTitleEvent { createdAt }
          ... on ReopenedEvent { createdAt actor { __typename login } }
        }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}`;

/** GraphQL drops the suffix of a bot's login, which would let an App pass for the person of the same name. */
const Actor = z
  .object({ __typename: z.string(), login: z.string() })
  .nullable()
  .transform((actor) => (actor?.__typename === 'Bot' ? `${actor.login}[bot]` : (actor?.login ?? 'ghost')));

const Event = z.discriminatedUnion('__typename', [
  z.object({
    __typename: z.literal('LabeledEvent'),
    createdAt: Time,
    label: z.object({ name: z.string() }),
    actor: Actor,
  }),
  z.object({ __typename: z.literal('RenamedTitleEvent'), createdAt: Time }),
  z.object({ __typename: z.literal('ReopenedEvent'), createdAt: Time, actor: Actor }),
]);

const Issue = z.object({
  createdAt: Time,
  lastEditedAt: Time.nullable(),
  timelineItems: z.object({
    nodes: z.array(Event),
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  }),
});
const Reply = z.object({ repository: z.object({ issue: Issue }) }).transform(({ repository }) => repository.issue);

function summarise({ createdAt, lastEditedAt }: z.infer<typeof Issue>, events: z.infer<typeof Event>[]): History {
  const renames = events.filter((event) => event.__typename === 'RenamedTitleEvent').map((event) => event.createdAt);
  const edits = lastEditedAt === null ? renames : [...renames, lastEditedAt];
  const reopening = events.findLast((event) => event.__typename === 'ReopenedEvent');
  return {
    reopened: reopening ? { by: reopening.actor, at: reopening.createdAt } : null,
    labelled: events
      .filter((event) => event.__typename === 'LabeledEvent')
      .map((event) => ({ label: event.label.name, by: event.actor, at: event.createdAt })),
    // Times are cut to the second. An edit counts from the end of its own, so that it never seems to precede a label
    // that it followed.
    editedAt: edits.length === 0 ? createdAt : Math.max(...edits) + SECOND - 1,
  };
}

export async function history(
  rest: Rest,
  { owner, name }: Pick<Repository, 'owner' | 'name'>,
  number: number,
): Promise<History> {
  const events: z.infer<typeof Event>[] = [];
  let after: string | null = null;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const issue: z.infer<typeof Issue> = await graphql(rest, Reply, QUERY, { owner, repo: name, number, after });
    const { nodes, pageInfo } = issue.timelineItems;
    events.push(...nodes);
    if (!pageInfo.hasNextPage) return summarise(issue, events);
    after = pageInfo.endCursor;
  }
  throw tooLong('POST /graphql');
}
