// Reads Sluice's own pull request for the workflow.
import type { Pull, RepoApi, Review } from '../forge/forge.ts';
import type { Case } from '../ledger/cases.ts';
import { baseOf } from '../ledger/specs.ts';
import type { CheckReport, PullFeedback, PullState } from '../workflow/events.ts';
import { takesFeedback } from '../workflow/flow.ts';
import { apply } from './apply.ts';
import type { Invocation } from './invocation.ts';
import { trustedAmong } from './people.ts';
import { isFault } from './setbacks.ts';

const MOST_LOGS = 3;

export const stateOf = ({ number, url, draft, state, branch, head }: Pull): PullState => ({
  number,
  url,
  draft,
  state,
  branch,
  head,
});

export async function lookAtPull(run: Invocation, subject: Case, api: RepoApi): Promise<void> {
  const { flow } = subject.issue;
  if (!flow.pull) return;
  const known = flow.pull;
  const pull = await api.pull(known.number).catch(async (error: unknown): Promise<Pull> => {
    // It was deleted, unless the whole repository is out of sight, in which case this throws too.
    if (!isFault(error, 'not-found') || (await api.ticket(known.number))) throw error;
    return {
      ...known,
      state: 'closed',
      author: '',
      body: '',
      branch: '',
      base: '',
      head: '',
      fromFork: false,
      mergeable: 'unknown',
    };
  });
  const canAct = pull.state === 'open' && pull.head === flow.head && takesFeedback(flow);
  const [checks, changeRequests] = canAct
    ? await Promise.all([readChecks(subject, api, pull.head), readChangeRequests(run, subject, api, pull.number)])
    : [];
  await apply(run, subject, {
    kind: 'pull-seen',
    knownHead: flow.head,
    pull: stateOf(pull),
    conflict: pull.mergeable === 'conflict',
    retargeted: pull.base !== baseOf(subject),
    feedback: checks && changeRequests ? { checks, changeRequests } : null,
  });
}

async function readChecks({ issue: { flow }, scope }: Case, api: RepoApi, head: string): Promise<CheckReport[]> {
  // Some tokens may not read check runs. That stops a merge, and nothing else.
  const gatesMerge = scope.settings.merge === 'auto' && flow.stage === 'merge';
  const checks = await api
    .checks(head)
    .catch((error: unknown) => (isFault(error, 'forbidden') && !gatesMerge ? [] : Promise.reject(error)));
  const known = flow.feedback.some(({ source }) => source === 'ci');
  const failing = known ? [] : checks.filter(({ state }) => state === 'failure').slice(0, MOST_LOGS);
  for (const check of failing) {
    const log = check.logId === null ? null : await api.checkLog(check.logId);
    if (log) check.detail += `\n${log}`;
  }
  return checks;
}

type ChangeRequests = PullFeedback['changeRequests'];

async function readChangeRequests(
  run: Invocation,
  subject: Case,
  api: RepoApi,
  number: number,
): Promise<ChangeRequests> {
  const reviews = await api.reviews(number);
  const withdrawn = (review: Review): boolean =>
    reviews
      .slice(reviews.indexOf(review))
      .some(({ author, state }) => author === review.author && state === 'approved');
  const requests = reviews.filter((review) => review.state === 'changes-requested' && !withdrawn(review));
  const isTrusted = await trustedAmong(
    run,
    subject,
    api,
    requests.map(({ author }) => author),
  );

  const read = async ({ id, author, body }: Review): Promise<ChangeRequests[number]> => {
    if (subject.issue.flow.answeredReviews.includes(id)) return { id, text: '' };
    const notes = (await api.reviewComments(number, id)).map(
      ({ path, line, body }) => `${path}${line ? `:${line}` : ''}: ${body}`,
    );
    return { id, text: [`${author} asked for changes.`, body, ...notes].filter(Boolean).join('\n\n') };
  };
  return Promise.all(requests.filter(({ author }) => isTrusted(author)).map(read));
}
