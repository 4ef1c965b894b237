// What has happened: an issue's story, a job's log, the audit log and the days' totals.
import { and, between, eq, gte, sql } from 'drizzle-orm';
import { dayOf } from '../ledger/ledger.ts';
import { days, jobs, LOG_SPAN, logs } from '../ledger/schema.ts';
import { DAY } from '../protocol/duration.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Handlers } from './handler.ts';
import { findIssue } from './issues.ts';
import { eventViews, issueView, jobViews } from './views.ts';

const STORY_EVENTS = 1000;
const LOG_CHUNKS = 50;

export const historyHandlers: Handlers<'story' | 'log' | 'events' | 'days'> = {
  async story(run, { issue: name }) {
    const subject = await findIssue(run, name);
    const { id, flow } = subject.issue;
    const [itsJobs, events] = await Promise.all([
      jobViews(run.ledger, sql`jobs.issue_id = ${id} AND jobs.result IS NOT 'withdrawn'`),
      eventViews(run.ledger, sql`events.issue_id = ${id}`, STORY_EVENTS),
    ]);
    return {
      issue: issueView(subject),
      branch: flow.head && flow.branch,
      head: flow.head,
      gates: flow.gates,
      jobs: itsJobs,
      events,
    };
  },

  async log({ ledger: { db } }, { job: id, from }) {
    // The job is read first: once it has ended, all of its log is there.
    const job = await db.select({ endedAt: jobs.endedAt }).from(jobs).where(eq(jobs.id, id)).get();
    if (!job) throw new Refusal('not-found', `There is no job ${id}.`);
    const chunks = await db
      .select()
      .from(logs)
      .where(between(logs.position, id * LOG_SPAN + from, (id + 1) * LOG_SPAN - 1))
      .orderBy(logs.position)
      .limit(LOG_CHUNKS);
    const last = chunks.at(-1);
    return {
      text: chunks.map(({ text }) => text).join(''),
      next: last ? (last.position % LOG_SPAN) + 1 : from,
      ended: job.endedAt !== null && chunks.length < LOG_CHUNKS,
    };
  },

  async events({ ledger }, { scope, after, exits, limit }) {
    const where = sql`events.id > ${after} AND ${scope ? sql`repos.scope = ${scope}` : sql`1`}
      AND ${exits ? sql`events.decision IS NOT NULL` : sql`1`}`;
    return { events: await eventViews(ledger, where, limit) };
  },

  async days({ ledger, now }, { scope }) {
    const which = scope ? eq(days.scope, scope) : sql`scope IN (SELECT name FROM scopes WHERE active)`;
    return {
      days: await ledger.db
        .select()
        .from(days)
        .where(and(which, gte(days.day, dayOf(now - 29 * DAY))))
        .orderBy(days.day),
    };
  },
};
