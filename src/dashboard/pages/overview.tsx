import { type Child, type FC, type PropsWithChildren, useContext } from 'hono/jsx';
import { type Cost, costOfDay, costOfJob, totalCost } from '../../protocol/cost.ts';
import { formatDuration } from '../../protocol/duration.ts';
import type { JobView } from '../../protocol/views.ts';
import { PARKED } from '../../protocol/vocabulary.ts';
import { dollars, formatCost, grouped, issueName } from '../../protocol/display.ts';
import { href, sum } from '../format.ts';
import { budgetOf, type Count, type Overview, readOverview } from '../overview.ts';
import { Ago, Badge, Card, Empty, Meter } from '../parts/basics.tsx';
import { Burndown, Spend } from '../parts/charts.tsx';
import { Approve, Retry } from '../parts/forms.tsx';
import { IssueRow, Pull, titleOf } from '../parts/issue.tsx';
import { Here, render } from '../parts/layout.tsx';
import { ScopeNotices, Scopes } from '../parts/scopes.tsx';
import type { Visit } from '../session.ts';

const MOST_RUNNING = 6;

const figure = ({ count, orMore }: Count): string => grouped(count) + (orMore ? '+' : '');

export async function overviewPage(c: Visit): Promise<Response> {
  const overview = await readOverview(c.env.run, c.req.query('scope') || undefined);
  const { needs, scopes } = overview;
  const title = needs.count > 0 ? `(${figure(needs)}) Overview` : 'Overview';
  const frame = { title, section: 'Overview', busy: scopes.some(({ busy }) => busy) } as const;
  return render(c, frame, scopes.length > 0 ? <Overview {...overview} /> : <Welcome />);
}

const Welcome: FC = () => (
  <div class="card welcome">
    <h1>No scopes yet</h1>
    <p>A scope is a set of repositories whose issues Sluice works on.</p>
    <ol>
      <li>
        Write a config in your repository: <code>sluice init</code>
      </li>
      <li>
        Send it to this Worker: <code>sluice apply</code>
      </li>
      <li>
        Label an issue <code>headless</code>, and <a href="/runners">start a runner</a>.
      </li>
    </ol>
  </div>
);

const Overview: FC<Overview> = (overview) => (
  <>
    {overview.scope ? (
      <div class="heading">
        <h1>{overview.scope}</h1>
        <a href="/">All scopes</a>
      </div>
    ) : (
      <h1 class="unseen">Overview</h1>
    )}
    <Answers {...overview} />
    <ScopeNotices scopes={overview.scopes} />
    <div id="columns" class="columns">
      <div>
        <Needs {...overview} />
        <Landed {...overview} />
      </div>
      <div>
        <Running jobs={overview.scopes.flatMap(({ running }) => running)} scope={overview.scope} />
        <Burndown days={overview.days} />
        <Spend days={overview.days} />
      </div>
    </div>
    <Scopes scopes={overview.scopes} />
  </>
);

interface AnswerProps {
  to: string;
  label: string;
  value: Child;
  urgent?: boolean;
}

const Answer: FC<PropsWithChildren<AnswerProps>> = ({ to, label, value, urgent, children }) => (
  <a href={to} class={urgent ? 'warn' : undefined}>
    <span>{label}</span>
    <strong>{value}</strong>
    <span class="muted">{children}</span>
  </a>
);

/** The figure is set large, so what qualifies it goes in the small print. */
const Spent: FC<{ cost: Cost; of: number }> = ({ cost, of }) => (
  <>
    {cost.costIsPartial && cost.costUsd === 0 ? 'Unknown' : dollars(cost.costUsd)}
    <small>
      {cost.costIsPartial && cost.costUsd > 0 && ' or more'}
      {cost.costIsEstimate && ' (an estimate)'} of {dollars(of)}
    </small>
  </>
);

const Answers: FC<Overview> = ({ needs, landed, scopes, days }) => {
  const spent = totalCost(scopes.map(({ today }) => costOfDay(today)));
  const budget = budgetOf(scopes);
  return (
    <div id="answers" class="card answers">
      <Answer to="#needs" label="Needs you" value={figure(needs)} urgent={needs.count > 0}>
        {grouped(needs.parked)} parked, {needs.count - needs.parked} to decide
      </Answer>
      <Answer to="#landed" label="Landed in 24 hours" value={figure(landed)}>
        {landed.merged} merged, {landed.toReview} to review
      </Answer>
      <Answer to="#spend" label="Spent today (UTC)" value={<Spent cost={spent} of={budget} />}>
        {formatCost(totalCost(days.slice(-2, -1)))} yesterday
        <Meter used={spent.costUsd} of={budget} warns />
      </Answer>
      <Answer to="#running" label="Running" value={String(sum(scopes, ({ running }) => running.length))}>
        {grouped(sum(scopes, ({ states }) => states.queued))} queued
      </Answer>
    </div>
  );
};

const Needs: FC<Overview> = ({ needs, scope, scopes }) => {
  const lists = [
    ...PARKED.map((state) => ({ label: state, count: sum(scopes, ({ states }) => states[state]), filter: { state } })),
    { label: 'to decide', count: needs.count - needs.parked, filter: { state: 'surfaced', order: 'recent' } },
    { label: 'interactive', count: sum(scopes, ({ lanes }) => lanes.interactive), filter: { lane: 'interactive' } },
  ];
  const links = lists
    .filter(({ count }) => count > 0)
    .map(({ label, count, filter }) => (
      <a href={href('/backlog', { scope, ...filter })}>{`${grouped(count)} ${label}`}</a>
    ));
  return (
    <Card id="needs" title="Needs you" aside={links}>
      {needs.rows.length === 0 && <Empty>No issue is waiting for you.</Empty>}
      <ul class="rows">
        {needs.rows.map((issue) => (
          <IssueRow
            issue={issue}
            meta={[issue.tier && <span>{issue.tier}</span>, <Pull issue={issue} />, <Ago at={issue.changedAt} />]}
            end={issue.needsApproval ? <Approve issue={issue} /> : <Retry issue={issue} />}
          >
            <p class="reason">{issue.plainReason}</p>
          </IssueRow>
        ))}
      </ul>
      {needs.count > needs.rows.length && (
        <footer class="muted">
          The {needs.rows.length} most pressing of {figure(needs)}
        </footer>
      )}
    </Card>
  );
};

const Landed: FC<Overview> = ({ landed, scope }) => (
  <Card
    id="landed"
    title="Landed"
    aside={<a href={href('/backlog', { scope, state: 'done', order: 'recent' })}>All finished issues</a>}
  >
    {landed.rows.length === 0 && <Empty>Nothing has landed yet.</Empty>}
    <ul class="rows">
      {landed.rows.map((issue) => (
        <IssueRow
          issue={issue}
          meta={[<Pull issue={issue} />, <Ago at={issue.changedAt} />]}
          end={<span class="muted">{formatCost(issue)}</span>}
        />
      ))}
    </ul>
  </Card>
);

const Running: FC<{ jobs: JobView[]; scope?: string }> = ({ jobs, scope }) => (
  <Card
    id="running"
    title="Running"
    aside={jobs.length > 0 && `Cost so far: ${formatCost(totalCost(jobs.map(costOfJob)))}`}
  >
    {jobs.length === 0 && <Empty>No agent is running.</Empty>}
    <ul class="rows">
      {jobs.slice(0, MOST_RUNNING).map((job) => (
        <RunningJob job={job} />
      ))}
    </ul>
    {jobs.length > MOST_RUNNING && (
      <footer>
        <a href={href('/backlog', { scope, state: 'dispatched' })}>{jobs.length - MOST_RUNNING} more</a>
      </footer>
    )}
  </Card>
);

const RunningJob: FC<{ job: JobView }> = ({ job }) => {
  const { now } = useContext(Here);
  return (
    <li id={`job-${job.id}`}>
      <div>
        <a
          class="title"
          href={
            job.issueId === null ? href('/backlog', { lane: 'untriaged', repo: job.repo }) : `/issues/${job.issueId}`
          }
        >
          {titleOf(job)}
        </a>
        <div class="meta">
          <Badge tone="active">{job.stage}</Badge>
          <span>{issueName(job)}</span>
          <span>
            {job.harness} on {job.runner}
          </span>
        </div>
      </div>
      <div class="figures">
        <span>{formatDuration(now - (job.startedAt ?? now))}</span>
        <span class="muted">{formatCost(costOfJob(job))}</span>
      </div>
    </li>
  );
};
