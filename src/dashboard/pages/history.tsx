import type { FC } from 'hono/jsx';
import { formatCost, issueName, shortSha } from '../../protocol/display.ts';
import type { IssueHistory, IssueView } from '../../protocol/views.ts';
import { href } from '../format.ts';
import { read } from '../operations.ts';
import { readScopes } from '../overview.ts';
import { Ago, Card, Facts, Outside } from '../parts/basics.tsx';
import { Approve, Cancel, Retry } from '../parts/forms.tsx';
import { hasLog, Stages, Timeline, Verdicts } from '../parts/history.tsx';
import { Pull, Rank, State, titleOf } from '../parts/issue.tsx';
import { render } from '../parts/layout.tsx';
import { Log, readLog } from '../parts/log.tsx';
import { ScopeNotices } from '../parts/scopes.tsx';
import type { Visit } from '../session.ts';

export async function findIssuePage(c: Visit): Promise<Response> {
  const { issue } = await read(c.env.run, 'story', { issue: c.req.query('name')?.trim() ?? '' });
  return c.redirect(`/issues/${issue.id}`, 303);
}

export async function historyPage(c: Visit): Promise<Response> {
  const { run } = c.env;
  const history = await read(run, 'story', { issue: `id:${c.req.param('id')}` });
  const { issue, jobs, gates, head, events } = history;
  const job = jobs.find(({ id }) => id === Number(c.req.query('job'))) ?? jobs.findLast(hasLog);
  const excerpt = job && (await readLog(run, job, c.req.query('after')));
  // Why a queued issue does not start is a fact about its scope.
  const scopes = issue.state === 'queued' ? await readScopes(run) : [];
  return render(
    c,
    { title: `${issueName(issue)} ${issue.title}`, busy: jobs.some(({ endedAt }) => endedAt === null) },
    <>
      <Heading issue={issue} />
      <ScopeNotices scopes={scopes.filter(({ name }) => name === issue.scope)} />
      <div id="columns" class="columns">
        <div>
          {excerpt && <Log {...excerpt} />}
          {gates.length > 0 && <Verdicts gates={gates} head={head} />}
          <Stages jobs={jobs} events={events} />
        </div>
        <div>
          <Details {...history} />
          <Timeline events={events} />
        </div>
      </div>
    </>,
  );
}

const canRetry = ({ open, state, lane, needsApproval }: IssueView): boolean =>
  open &&
  (state === 'surfaced'
    ? lane !== 'interactive' && !needsApproval
    : !['queued', 'dispatched', 'skipped'].includes(state));

const canCancel = ({ state, needsApproval }: IssueView): boolean =>
  state === 'surfaced' ? needsApproval : ['queued', 'dispatched', 'waiting'].includes(state);

const Heading: FC<{ issue: IssueView }> = ({ issue }) => (
  <div id="heading" class="heading history">
    <div>
      <div class="meta">
        <State issue={issue} />
        <Outside url={issue.url}>{issueName(issue)}</Outside>
        <Pull issue={issue} />
        {!issue.open && <span>closed</span>}
      </div>
      <h1>{titleOf(issue)}</h1>
      <p class="muted">{issue.plainReason}</p>
    </div>
    <div class="end">
      {issue.needsApproval && <Approve issue={issue} />}
      {canRetry(issue) && <Retry issue={issue} />}
      {canCancel(issue) && <Cancel issue={issue} />}
    </div>
  </div>
);

const Details: FC<IssueHistory> = ({ issue, branch, head, guidance }) => (
  <Card id="details" title="Details">
    <Facts
      of={{
        Cost: formatCost(issue),
        Stage: issue.stage,
        Guidance: guidance,
        Scope: <a href={href('/', { scope: issue.scope })}>{issue.scope}</a>,
        Lane: <a href={href('/backlog', { scope: issue.scope, lane: issue.lane })}>{issue.lane}</a>,
        'Ranked by': <Rank issue={issue} />,
        Branch: branch && <code>{branch}</code>,
        Head: head && <code title={head}>{shortSha(head)}</code>,
        Changed: <Ago at={issue.changedAt} />,
      }}
    />
  </Card>
);
