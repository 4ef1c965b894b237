// What has happened: an issue's history, a job's log, the audit log and the days' totals.
import { readDays } from '../ledger/days.ts';
import { listEvents, listEventsOf, listJobsOf } from '../ledger/lists.ts';
import { readLog } from '../ledger/logs.ts';
import { DAY } from '../protocol/duration.ts';
import { Refusal } from '../protocol/refusal.ts';
import { guidanceOf } from '../workflow/selectors.ts';
import type { Handlers } from './handler.ts';
import { findIssue, issueView } from './issues.ts';

export const historyHandlers: Handlers<'story' | 'log' | 'events' | 'days'> = {
  async story(run, { issue: name }) {
    const context = await findIssue(run, name);
    const { id, workflow } = context.issue;
    const { head, branch, verdicts } = workflow.change;
    const [jobs, events] = await Promise.all([listJobsOf(run.ledger, id), listEventsOf(run.ledger, id)]);
    return {
      issue: issueView(context),
      branch: head && branch,
      head: head?.sha ?? null,
      guidance: guidanceOf(workflow),
      gates: verdicts,
      jobs,
      events,
    };
  },

  async log({ ledger }, { job, from }) {
    const log = await readLog(ledger, job, from);
    if (!log) throw new Refusal('not-found', `There is no job ${job}.`);
    return log;
  },

  events: async ({ ledger }, query) => ({ events: await listEvents(ledger, query) }),

  days: async ({ ledger, now }, { scope }) => ({ days: await readDays(ledger, scope, now - 29 * DAY) }),
};
