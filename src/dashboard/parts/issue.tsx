// How an issue appears in a list.
import type { Child, FC, PropsWithChildren } from 'hono/jsx';
import type { IssueView } from '../../protocol/views.ts';
import type { IssueState } from '../../protocol/vocabulary.ts';
import { issueName } from '../format.ts';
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

export const State: FC<{ issue: IssueView }> = ({ issue: { state, needsApproval, merged } }) => (
  <Badge tone={STATE_TONES[state]}>{needsApproval ? 'needs approval' : merged ? 'merged' : state}</Badge>
);

export const Pull: FC<{ issue: IssueView }> = ({ issue }) =>
  issue.pr === null ? null : <Outside url={issue.prUrl}>PR #{issue.pr}</Outside>;

/** A reason without the closing command for which the dashboard has a button. */
export const plainReason = (reason: string): string =>
  reason.replace(/^needs-approval: (.)/, (_, first: string) => first.toUpperCase()).replace(COMMAND, '');

const COMMAND = / (Next|Read it, then): sluice (retry|approve) \S+$/;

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
        {issue.title.trim() || issueName(issue)}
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
