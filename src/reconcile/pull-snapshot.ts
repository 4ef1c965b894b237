// Reads Sluice's own pull request for the workflow.
import { visibleText } from '../backlog/visible.ts';
import type { ForgeRepo, Review } from '../forge/forge.ts';
import { baseOf, type IssueContext } from '../ledger/context.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { onlyTrusted } from '../sync/people.ts';
import type { CheckReport, PullFeedback, PullSnapshot } from '../workflow/events.ts';
import { openPullOf, takesFeedback } from '../workflow/selectors.ts';
import { PullState } from '../workflow/writes.ts';

const MOST_LOGS = 3;

/** Null if the issue has no open pull request. */
export async function readPull(run: Invocation, context: IssueContext): Promise<PullSnapshot | null> {
  const { change, phase } = context.issue.workflow;
  const known = openPullOf(change);
  if (!known) return null;
  const forge = run.forgeRepo(context);
  const pull = await forge.pull(known.number);
  const knownHead = change.head?.sha ?? null;
  const matters = pull?.state === 'open' && pull.head === knownHead && takesFeedback(phase);
  const [checks, changeRequests] = matters
    ? await Promise.all([readChecks(context, forge, pull.head), readChangeRequests(run, context, forge, pull.number)])
    : [];
  return {
    knownHead,
    // One that was deleted counts as closed.
    pull: PullState.parse(pull ?? { ...known, state: 'closed', branch: '', head: '' }),
    mergedAt: pull?.mergedAt ?? null,
    conflict: pull?.mergeable === 'unknown' ? null : pull?.mergeable === 'conflict',
    retargeted: pull?.base !== baseOf(context),
    feedback: checks && changeRequests ? { checks, changeRequests } : null,
  };
}

/** Logs and review comments cost calls, so they are read only for a fix that is about to be offered to runners. */
function wantsDetail({ issue }: IssueContext): boolean {
  const { phase } = issue.workflow;
  return phase.name === 'admitted' && phase.task.stage === 'fix';
}

async function readChecks(context: IssueContext, forge: ForgeRepo, head: string): Promise<CheckReport[]> {
  const forMerge = ['merge-gate', 'merging'].includes(context.issue.workflow.phase.name);
  const checks = await forge.checks(head, { forMerge });
  const failing = wantsDetail(context) ? checks.filter(({ state }) => state === 'failure').slice(0, MOST_LOGS) : [];
  for (const check of failing) {
    const log = check.logId === null ? null : await forge.checkLog(check.logId);
    if (log) check.detail += `\n${log}`;
  }
  return checks;
}

const shown = (body: string): string => visibleText(body, { trusted: true });

type ChangeRequests = PullFeedback['changeRequests'];

async function readChangeRequests(
  run: Invocation,
  context: IssueContext,
  forge: ForgeRepo,
  number: number,
): Promise<ChangeRequests> {
  const reviews = await forge.reviews(number);
  const withdrawn = (review: Review): boolean =>
    reviews
      .slice(reviews.indexOf(review))
      .some(({ author, state }) => author === review.author && state === 'approved');
  const standing = reviews.filter((review) => review.state === 'changes-requested' && !withdrawn(review));
  const answered = context.issue.workflow.change.pull?.answeredReviews ?? [];

  const read = async ({ id, author, body }: Review): Promise<ChangeRequests[number]> => {
    const comments = wantsDetail(context) && !answered.includes(id) ? await forge.reviewComments(number, id) : [];
    const notes = comments.map(({ path, line, body }) => `${path}${line ? `:${line}` : ''}: ${shown(body)}`);
    return { id, text: [`${author} asked for changes.`, shown(body), ...notes].filter(Boolean).join('\n\n') };
  };
  return Promise.all((await onlyTrusted(run, context, forge, standing)).map(read));
}
