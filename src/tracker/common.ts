// What GitHub's and Forgejo's trackers have in common.
import * as z from 'zod';
import type { TrackerIssue } from '../backlog/issue.ts';
import { commentsOn, unlessGone } from '../host/common.ts';
import type { RepoName } from '../host/host.ts';
import { Label, listOf, Login, Text, Time } from '../host/payloads.ts';
import type { Rest } from '../host/rest.ts';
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

type Common = Pick<Tracker, 'issue' | 'openReference' | 'comments' | 'comment' | 'editComment' | 'closeIssue'>;

export function commonTracker(rest: Rest, { keyPrefix }: Project): Common {
  const read = (number: number): Promise<ListEntry | null> =>
    unlessGone(rest, rest.read(ListEntry, 'GET /issues/{number}', { number }));
  return {
    ...commentsOn(rest),
    async issue(number) {
      const entry = await read(number);
      return entry?.isPull ? null : entry;
    },
    async openReference(number) {
      const entry = await read(number);
      return entry?.open ? { key: `${keyPrefix}${number}`, number: entry.isPull ? null : number } : null;
    },
    editComment: (id, body) => rest.write('PATCH /issues/comments/{id}', { id, body }),
    closeIssue: (number) => rest.write('PATCH /issues/{number}', { number, state: 'closed' }),
  };
}
