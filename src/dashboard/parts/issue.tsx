// How an issue appears in a list.
import type { Child, FC, PropsWithChildren } from 'hono/jsx';
import type { IssueView, JobView } from '../../protocol/views.ts';
import type { IssueState } from '../../protocol/vocabulary.ts';
import { issueName } from '../../protocol/display.ts';
import { awaitsReview } from '../format.ts';
import { Badge, Outside, type Tone } from './basics.tsx';

export const STATE_TONES: Record<IssueState, Tone> = {
  queued: 'calm',
  dispatched: 'active',
  waiting: 'calm',
  done: 'good',
  blocked: 'warn',
  failed: 'bad',
  quarantined: 'bad',
  surfaced: 'warn',
  skipped: 'calm',
};

function stateName(issue: IssueView): string {
  if (issue.needsApproval) return 'needs approval';
  if (awaitsReview(issue)) return 'to review';
  return issue.state === 'done' && issue.merged ? 'merged' : issue.state;
}

export const State: FC<{ issue: IssueView }> = ({ issue }) => (
  <Badge tone={STATE_TONES[issue.state]}>{stateName(issue)}</Badge>
);

/** An issue's or a job's title, which a forge lets be nothing but control characters. */
export const titleOf = (subject: IssueView | JobView): string => subject.title.trim() || issueName(subject);

export const Rank: FC<{ issue: IssueView }> = ({ issue }) => (
  <span class="clauses">{issue.rank.split(/(?<=,) /).flatMap((clause) => [<span>{clause}</span>, ' '])}</span>
);

export const Pull: FC<{ issue: IssueView }> = ({ issue }) =>
  issue.pr === null ? null : <Outside url={issue.prUrl}>PR #{issue.pr}</Outside>;

interface RowProps {
  issue: IssueView;
  /** Small facts that follow its name. */
  meta?: Child;
  /** At the row's far end. */
  end?: Child;
}

export const IssueRow: FC<PropsWithChildren<RowProps>> = ({ issue, meta, end, children }) => (
  <li id={`issue-${issue.id}`}>
    <div>
      <a class="title" href={`/issues/${issue.id}`}>
        {titleOf(issue)}
      </a>
      {children}
      <div class="meta">
        <State issue={issue} />
        <span>{issueName(issue)}</span>
        {meta}
      </div>
    </div>
    {end && <div class="end">{end}</div>}
  </li>
);
