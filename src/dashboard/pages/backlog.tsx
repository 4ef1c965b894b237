import type { FC } from 'hono/jsx';
import * as z from 'zod';
import { endpoints } from '../../protocol/endpoints.ts';
import type { IssueView, ScopeView } from '../../protocol/views.ts';
import { IssueState, Lane } from '../../protocol/vocabulary.ts';
import { grouped, issueName } from '../../protocol/display.ts';
import { href, sum } from '../format.ts';
import { readScopes } from '../overview.ts';
import { parse, read } from '../operations.ts';
import { Ago, Empty } from '../parts/basics.tsx';
import { Pull, Rank, State, titleOf } from '../parts/issue.tsx';
import { render } from '../parts/layout.tsx';
import { ScopeNotices } from '../parts/scopes.tsx';
import type { Visit } from '../session.ts';

const PAGE_SIZE = 50;

const Query = endpoints.issues.input
  .pick({ scope: true, lane: true, state: true, repo: true, order: true })
  .extend({ page: z.coerce.number().int().min(1).max(1e6).default(1) });
type Query = z.infer<typeof Query>;

const LANE_NOTES: Record<Lane, string> = {
  headless: 'Agents take the queued ones, by rank.',
  interactive: 'For a person to work on. Never dispatched.',
  consult: 'Held until a person decides.',
  untriaged: 'Held until they have a lane label.',
};

/** The same view with some of it changed, from its first page unless `change` names another. */
function link(query: Query, change: Partial<Query>): string {
  const { order, page, ...filters } = { ...query, page: 1, ...change };
  return href('/backlog', {
    ...filters,
    order: order === 'rank' ? undefined : order,
    page: page > 1 ? page : undefined,
  });
}

export async function backlogPage(c: Visit): Promise<Response> {
  const filled = Object.entries(c.req.query()).flatMap(([name, value]) =>
    value?.trim() ? [[name, value.trim()]] : [],
  );
  const query = parse(Query, Object.fromEntries(filled));
  const offset = (query.page - 1) * PAGE_SIZE;
  const { issues, more } = await read(c.env.run, 'issues', { ...query, limit: PAGE_SIZE, offset });
  const all = await readScopes(c.env.run);
  const scopes = all.filter(({ name }) => !query.scope || name === query.scope);
  return render(
    c,
    { title: 'Backlog', section: 'Backlog', busy: scopes.some(({ busy }) => busy) },
    <>
      <div class="heading">
        <h1>Backlog</h1>
        <form class="find" action="/issues" role="search">
          <input name="name" aria-label="Go to an issue" placeholder="owner/name#12" required />
          <button>Go</button>
        </form>
      </div>
      <ScopeNotices scopes={scopes} />
      <div id="backlog" class="card">
        <Lanes query={query} scopes={scopes} />
        <Filters query={query} scopes={all} />
        {issues.length > 0 ? <Table issues={issues} offset={offset} /> : <Empty>No issue matches.</Empty>}
        {(more || offset > 0) && (
          <nav id="paging" class="paging" aria-label="Paging">
            <span class="muted">Page {grouped(query.page)}</span>
            {offset > 0 && (
              <a id="previous" class="button" rel="prev" href={link(query, { page: query.page - 1 })}>
                Previous
              </a>
            )}
            {more && (
              <a id="next" class="button" rel="next" href={link(query, { page: query.page + 1 })}>
                Next
              </a>
            )}
          </nav>
        )}
      </div>
    </>,
  );
}

const Lanes: FC<{ query: Query; scopes: ScopeView[] }> = ({ query, scopes }) => (
  <nav class="tabs" aria-label="Lanes">
    {[undefined, ...Lane.options].map((lane) => {
      const size = sum(scopes, ({ lanes }) => sum(lane ? [lane] : Lane.options, (each) => lanes[each]));
      // The tallies know nothing of the other filters.
      const isExact = !query.state && !query.repo && query.order === 'rank';
      return (
        <a href={link(query, { lane })} aria-current={lane === query.lane ? 'true' : undefined}>
          {lane ?? 'all'} {isExact && <span class="muted">{grouped(size)}</span>}
        </a>
      );
    })}
  </nav>
);

const Choice: FC<{ label: string; name: string; options: string[]; value?: string; any?: boolean }> = (choice) => (
  <label>
    {choice.label}
    <select name={choice.name}>
      {choice.any && <option value="">any</option>}
      {choice.options.map((option) => (
        <option selected={option === choice.value}>{option}</option>
      ))}
    </select>
  </label>
);

const Filters: FC<{ query: Query; scopes: ScopeView[] }> = ({ query, scopes }) => (
  <form class="filters" action="/backlog">
    {query.lane && <input type="hidden" name="lane" value={query.lane} />}
    <Choice label="Scope" name="scope" options={scopes.map(({ name }) => name)} value={query.scope} any />
    <Choice label="State" name="state" options={IssueState.options} value={query.state} any />
    <Choice label="Order" name="order" options={Query.shape.order.unwrap().options} value={query.order} />
    <label>
      Repository
      <input name="repo" value={query.repo} placeholder="owner/name" maxlength={200} />
    </label>
    <button>Filter</button>
    {query.lane && <p class="muted">{LANE_NOTES[query.lane]}</p>}
  </form>
);

const Table: FC<{ issues: IssueView[]; offset: number }> = ({ issues, offset }) => (
  <table class="issues">
    <thead>
      <tr>
        <th class="place">#</th>
        <th>Issue</th>
        <th class="why">State, and why</th>
        <th class="rank">Ranked by</th>
      </tr>
    </thead>
    <tbody>
      {issues.map((issue, index) => (
        <tr id={`issue-${issue.id}`}>
          <td class="place">{grouped(offset + index + 1)}</td>
          <td>
            <a class="title" href={`/issues/${issue.id}`}>
              {titleOf(issue)}
            </a>
            <div class="meta">
              <span>{issueName(issue)}</span>
              <span>{issue.lane}</span>
              <Pull issue={issue} />
              <Ago at={issue.changedAt} />
            </div>
          </td>
          <td class="why">
            <p class="reason">
              <State issue={issue} /> {issue.plainReason}
            </p>
          </td>
          <td class="rank">
            <Rank issue={issue} />
          </td>
        </tr>
      ))}
    </tbody>
  </table>
);
