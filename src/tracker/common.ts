// What GitHub's and Forgejo's trackers have in common.
import * as z from 'zod';
import type { TrackerIssue } from '../backlog/issue.ts';
import { commentsOn, unlessGone } from '../host/common.ts';
import { hasFault, isPermanent } from '../host/error.ts';
import type { RepoName } from '../host/host.ts';
import { Label, listOf, Login, Text, Time } from '../host/payloads.ts';
import { Rest } from '../host/rest.ts';
import { sameName } from '../protocol/text.ts';
import type { Blocker, IssuePage, Project, Tracker } from './tracker.ts';

/** An entry of the issue list, which has pull requests too. */
export const ListEntry = z
  .object({
    number: z.number(),
    state: z.string(),
    title: z.string(),
    body: Text,
    html_url: z.string(),
    user: Login,
    labels: listOf(Label),
    assignees: listOf(Login).default([]),
    milestone: z.object({ title: z.string() }).nullish(),
    comments: z.number(),
    pull_request: z.object({}).nullish(),
    issue_dependencies_summary: z.object({ blocked_by: z.number() }).nullish(),
    created_at: Time,
    updated_at: Time,
  })
  .transform((entry): TrackerIssue & { isPull: boolean } => ({
    number: entry.number,
    isPull: Boolean(entry.pull_request),
    open: entry.state === 'open',
    title: entry.title,
    body: entry.body,
    url: entry.html_url,
    author: entry.user,
    labels: entry.labels.map(({ name }) => name),
    assignees: entry.assignees,
    milestone: entry.milestone?.title ?? null,
    comments: entry.comments,
    mayBeBlocked: entry.issue_dependencies_summary?.blocked_by !== 0,
    createdAt: entry.created_at,
    updatedAt: entry.updated_at,
  }));
type ListEntry = z.infer<typeof ListEntry>;

export const splitList = (entries: ListEntry[]): Pick<IssuePage, 'issues' | 'pulls'> => ({
  issues: entries.filter(({ isPull }) => !isPull),
  pulls: entries.filter(({ isPull }) => isPull),
});

export function repoOf({ keyPrefix }: Project): RepoName {
  const [owner = '', name = ''] = keyPrefix.split(/[/#]/);
  return { owner, name };
}

/** `repo` is the blocker's `owner/name`. */
export const blockerIn = ({ keyPrefix }: Project, repo: string, number: number): Blocker => ({
  key: `${repo}#${number}`,
  number: sameName(`${repo}#`, keyPrefix) ? number : null,
});

type Common = Pick<Tracker, 'issue' | 'lookUp' | 'comments' | 'comment' | 'editComment' | 'closeIssue'>;

export function commonTracker(rest: Rest, { keyPrefix }: Project): Common {
  return {
    ...commentsOn(rest),
    async issue(number) {
      const entry = await unlessGone(rest, rest.read(ListEntry, 'GET /issues/{number}', { number }));
      return entry?.isPull ? null : entry;
    },
    // With this project's own credential, so that an issue's text reaches no further than its repository's token does.
    async lookUp(repo, number) {
      const prefix = repo ? `${repo}#` : keyPrefix;
      const there = new Rest(rest.connection).within(repoOf({ keyPrefix: prefix }));
      try {
        const entry = await there.follow(ListEntry, `GET /issues/${number}`);
        // A transferred issue has another number.
        const isOwn = !repo && !entry.isPull && entry.number === number;
        return { key: `${prefix}${number}`, number: isOwn ? number : null, open: entry.open };
      } catch (error) {
        if (isPermanent(error) || hasFault(error, 'moved')) return null;
        throw error;
      }
    },
    editComment: (id, body) => rest.write('PATCH /issues/comments/{id}', { id, body }),
    closeIssue: (number) => rest.write('PATCH /issues/{number}', { number, state: 'closed' }),
  };
}
