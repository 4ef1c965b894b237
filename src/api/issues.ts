import { explainRank } from '../backlog/rank.ts';
import { MOST_FAILED_IN_ROW } from '../ledger/conditions.ts';
import { findIssues, fullName, type IssueContext } from '../ledger/context.ts';
import { type ListedIssue, listIssues } from '../ledger/lists.ts';
import { parseIssueAddress } from '../protocol/address.ts';
import type { Output } from '../protocol/endpoints.ts';
import { explain } from '../protocol/reasons.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { IssueView } from '../protocol/views.ts';
import { apply } from '../reconcile/commit.ts';
import type { Invocation } from '../runtime/invocation.ts';
import type { Event } from '../workflow/events.ts';
import { agentTaskOf, costOf, needsApproval, reasonOf, stageOf } from '../workflow/selectors.ts';
import type { Handlers } from './handler.ts';
import { requireScope } from './scopes.ts';

export const issueHandlers: Handlers<'issues' | 'retry' | 'cancel' | 'approve'> = {
  async issues(run, query) {
    if (query.scope) await requireScope(run, query.scope);
    const { page, more } = await listIssues(run.ledger, query);
    return { issues: page.map(issueView), more };
  },

  retry: (run, { issues, guidance, fresh }) =>
    act(run, issues, { kind: 'retry', guidance: guidance?.trim() || null, fresh }),
  cancel: (run, { issues }) => act(run, issues, { kind: 'cancel' }),
  approve: (run, { issues, revision }) => act(run, issues, { kind: 'approve' }, revision),
};

export async function findIssue({ ledger }: Invocation, name: string): Promise<IssueContext> {
  const id = /^id:(\d+)$/.exec(name)?.[1];
  const wanted = id ? { id: Number(id) } : parseIssueAddress(name);
  if (!wanted)
    throw new Refusal('invalid', `${JSON.stringify(name)} is not an issue. Write 12, owner/name#12 or its address.`);
  const all = await findIssues(ledger, wanted);
  const [found, other] = all.some(({ repo }) => repo.listed) ? all.filter(({ repo }) => repo.listed) : all;
  if (!found)
    throw new Refusal(
      'not-found',
      `The ledger has no issue ${name}. It learns of open issues when their scope is refreshed.`,
    );
  if (other) throw new Refusal('invalid', `${name} could be ${found.issue.key} or ${other.issue.key}. Say which.`);
  return found;
}

async function act(run: Invocation, names: string[], event: Event, revision?: string): Promise<Output<'retry'>> {
  // Every name is checked before any issue changes.
  const contexts = await Promise.all(names.map((name) => findIssue(run, name)));
  const moved = contexts.find((context) => revision !== undefined && issueView(context).revision !== revision);
  if (moved) throw new Refusal('conflict', `${moved.issue.key} has changed since you read it. Read it again.`);
  const issues = [];
  for (const context of contexts) {
    const changed = await apply(run, context, event);
    issues.push({ ...issueView(context), changed });
  }
  return { issues };
}

export function issueView({ issue, repo, scope }: ListedIssue): IssueView {
  const { id, key, number, title, url, open, lane, tier, state, workflow } = issue;
  const { phase, change } = workflow;
  const { reason, plainReason } = explain(reasonOf(phase), key);
  const resume = `to go on: sluice resume ${scope.name}`;
  const delay =
    repo.failedInRow >= MOST_FAILED_IN_ROW
      ? `Its repository is paused; ${resume}`
      : scope.stopped && !scope.foreground && `Its scope is stopped; ${resume}`;
  const withNotes = (words: string): string =>
    [words, state === 'queued' && delay, issue.trouble?.message].filter(Boolean).join(' ');
  return {
    id,
    key,
    number,
    title,
    url,
    open,
    lane,
    tier,
    state,
    scope: scope.name,
    repo: fullName(repo),
    clearedTitle: workflow.title || null,
    stage: state === 'done' ? null : stageOf(workflow),
    reason: withNotes(reason),
    plainReason: withNotes(plainReason),
    reasonCode: reasonOf(phase).code,
    rank: explainRank(issue),
    needsApproval: needsApproval(phase),
    revision: agentTaskOf(phase)?.kept?.result.change?.head ?? issue.digest,
    pr: change.pull?.number ?? null,
    prUrl: change.pull?.url ?? null,
    merged: change.pull?.state === 'merged',
    ...costOf(workflow),
    changedAt: issue.changedAt ?? issue.updatedAt,
  };
}
