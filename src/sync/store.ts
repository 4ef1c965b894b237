// Turns what a tracker or a forge says into the ledger's rows.
import { sha256 } from 'hono/utils/crypto';
import { blockersIn, type NamedBlocker } from '../backlog/blockers.ts';
import type { PullSummary, TrackerIssue } from '../backlog/issue.ts';
import { closedBy } from '../backlog/references.ts';
import { place } from '../backlog/selection.ts';
import { fullName, isNamed, keyOf, type RepoContext } from '../ledger/context.ts';
import type { Statement } from '../ledger/ledger.ts';
import { forgetIssue, replaceClosingPulls, saveIssues, type SyncedIssue } from '../ledger/sync.ts';
import { wakePulls } from '../ledger/waking.ts';
import { clip } from '../protocol/text.ts';
import type { Invocation } from '../runtime/invocation.ts';

/** More than triage is given, since a template's comments may take up most of it. */
const EXCERPT_LIMIT = 4000;
// These two bound what a page of issues can cost. Any blocker that they leave out is found when its issue's turn comes.
const MOST_LINKED = 50;
const LONGEST_LINKED_BODY = 20_000;

const hash = async (...parts: unknown[]): Promise<string> => (await sha256(JSON.stringify(parts))) ?? '';

export const digestOf = ({ title, body }: TrackerIssue): Promise<string> => hash(title, body);

export function blockersOf({ host, project }: RepoContext, { open, body, number, url }: TrackerIssue): NamedBlocker[] {
  const roots = [host.origin, url.split('/').slice(0, -4).join('/') || host.origin];
  return open ? blockersIn(body, { repo: project.keyPrefix.slice(0, -1), number, roots }) : [];
}

const ownBlockersOf = (context: RepoContext, issue: TrackerIssue): number[] =>
  (issue.body.length > LONGEST_LINKED_BODY ? [] : blockersOf(context, issue))
    .flatMap((blocker) => (blocker.kind === 'issue' && !blocker.repo ? blocker.number : []))
    .slice(0, MOST_LINKED);

async function rowOf({ scope, project }: RepoContext, issue: TrackerIssue, blockers: number[]): Promise<SyncedIssue> {
  const { lane, tier, skipReason, filtered } = place(issue, scope.settings);
  const { number, open, url, labels, comments, createdAt, updatedAt } = issue;
  const awaitsTriage = scope.settings.triage && open && lane === 'untriaged' && !filtered;
  const row = {
    number,
    open,
    url,
    labels,
    comments,
    createdAt,
    updatedAt,
    lane,
    tier,
    skipReason,
    title: clip(issue.title, 1000),
    digest: await digestOf(issue),
    excerpt: awaitsTriage ? clip(issue.body, EXCERPT_LIMIT) : null,
  };
  // The row alone gives most new issues their state. Only these need the workflow to look at them.
  const needsReconcile = isNamed(scope, keyOf(project, number)) || (!skipReason && blockers.length > 0);
  return { ...row, dirty: Number(needsReconcile), fingerprint: (await hash(row)).slice(0, 20) };
}

export async function storeIssues(context: RepoContext, issues: TrackerIssue[]): Promise<Statement[]> {
  if (issues.length === 0) return [];
  const read = issues.map((issue) => ({ issue, blockers: ownBlockersOf(context, issue) }));
  return saveIssues(
    context,
    await Promise.all(read.map(({ issue, blockers }) => rowOf(context, issue, blockers))),
    read.map(({ issue, blockers }) => [issue.number, blockers]),
  );
}

export function storePulls(context: RepoContext, pulls: Omit<PullSummary, 'updatedAt'>[]): Statement[] {
  if (pulls.length === 0) return [];
  const repo = fullName(context.repo);
  return replaceClosingPulls(
    context,
    pulls.map(({ number, open, title, body }) => [number, open ? closedBy(`${title}\n${body}`, repo) : []]),
  );
}

/** Reads one issue afresh and stores it. Null if it is gone. */
export async function refreshIssue(
  run: Invocation,
  context: RepoContext,
  number: number,
): Promise<TrackerIssue | null> {
  const issue = await run.tracker(context).issue(number);
  await run.ledger.batch(issue ? await storeIssues(context, [issue]) : [forgetIssue(context, number)]);
  return issue;
}

export async function refreshPull(run: Invocation, context: RepoContext, number: number): Promise<void> {
  const { state, title = '', body = '' } = (await run.forgeRepo(context).pull(number)) ?? {};
  await run.ledger.batch([
    ...storePulls(context, [{ number, open: state === 'open', title, body }]),
    wakePulls(context.repo.id, [number]),
  ]);
}
