// Asks the Worker for the issues that a drain reports.
import { namedKeys } from '../../../src/protocol/keys.ts';
import { Refusal } from '../../../src/protocol/refusal.ts';
import type { IssueView } from '../../../src/protocol/views.ts';
import { IssueState } from '../../../src/protocol/vocabulary.ts';
import type { Client } from '../../system/client.ts';
import { Failure } from '../../system/failure.ts';
import { allIssues } from '../paging.ts';
import { type Summary, summaryOf } from './decisions.ts';
import type { Plan } from './plan.ts';

async function namedIssues(client: Client, { run }: Plan): Promise<[name: string, issue: IssueView | null][]> {
  const found: [string, IssueView | null][] = [];
  for (const name of namedKeys(run)) {
    const history = await client('story', { issue: name }).catch((error: unknown) => {
      if (error instanceof Refusal && error.code === 'not-found') return null;
      throw error;
    });
    found.push([name, history?.issue ?? null]);
  }
  return found;
}

export async function requireOpenIssues(client: Client, plan: Plan): Promise<void> {
  const faults = (await namedIssues(client, plan)).flatMap(([name, issue]) => {
    if (!issue) return `${name} is not an open issue: it does not exist, is closed, or is a pull request.`;
    return issue.open ? [] : `${name} is closed. Reopen it to run it.`;
  });
  if (faults.length > 0) throw new Failure(faults.join('\n'));
}

export async function gatherReport(client: Client, plan: Plan, since: number): Promise<Summary> {
  if (plan.run.only) return summaryOf((await namedIssues(client, plan)).flatMap(([, issue]) => issue ?? []));
  const scope = plan.name;
  const done = await allIssues(client, { scope, state: 'done', order: 'recent' }, (issue) => issue.changedAt < since);
  const others = IssueState.exclude(['done']).options.map((state) => allIssues(client, { scope, state }));
  return summaryOf([...done.reverse(), ...(await Promise.all(others)).flat()]);
}

/** What a dry run found: open issues and those that would be dispatched, both in rank order. */
export interface Preview {
  issues: IssueView[];
  dispatch: IssueView[];
}

export async function gatherPreview(client: Client, plan: Plan): Promise<Preview> {
  const scope = plan.name;
  const issues = plan.run.only
    ? (await namedIssues(client, plan)).flatMap(([, issue]) => issue ?? [])
    : await allIssues(client, { scope });
  return { issues, dispatch: await allIssues(client, { scope, ready: true }) };
}
