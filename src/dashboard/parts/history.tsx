// What has happened to one issue.
import { type FC, useContext } from 'hono/jsx';
import { costOfJob } from '../../protocol/cost.ts';
import { formatCost, recordFacts, shortSha } from '../../protocol/display.ts';
import { formatDuration, SECOND } from '../../protocol/duration.ts';
import type { HarnessRecord } from '../../protocol/result.ts';
import type { EventView, IssueHistory, JobView } from '../../protocol/views.ts';
import { Badge, Card, Empty, Facts, Moment, type Tone } from './basics.tsx';
import { STATE_TONES } from './issue.tsx';
import { Here } from './layout.tsx';

/** By a stage's decision or a job's result. Any other is calm. */
const ENDINGS: Record<string, Tone> = {
  ...STATE_TONES,
  approve: 'good',
  merged: 'good',
  reject: 'bad',
  crashed: 'bad',
  malformed: 'bad',
  'timed-out': 'bad',
  unavailable: 'warn',
  lost: 'warn',
};

/** Events do not name their job, but the request that ends a job also writes its event. */
const SAME_REQUEST_MS = 5 * SECOND;

const BY_PERSON: Record<string, string> = { retry: 'retried', approve: 'approved', cancel: 'cancelled' };

/** What the workflow made of the job, which says more than that it answered. */
const endingOf = ({ endedAt, result }: JobView, events: EventView[]): string | null =>
  events.find(
    ({ kind, at }) => kind === 'finished' && endedAt !== null && at >= endedAt && at < endedAt + SAME_REQUEST_MS,
  )?.decision ?? result;

export const Stages: FC<Pick<IssueHistory, 'jobs' | 'events'>> = ({ jobs, events }) => (
  <Card id="stages" title="Stages">
    {jobs.length === 0 && <Empty>No agent has worked on this.</Empty>}
    <ol class="rows">
      {jobs.map((job) => (
        <Stage job={job} ending={endingOf(job, events)} />
      ))}
    </ol>
  </Card>
);

const Stage: FC<{ job: JobView; ending: string | null }> = ({ job, ending }) => {
  const { now } = useContext(Here);
  return (
    <li id={`job-${job.id}`}>
      <div>
        <div class="meta">
          <strong class="title">{job.stage}</strong>
          <Badge tone={ending ? (ENDINGS[ending] ?? 'calm') : 'active'}>{ending ?? job.state}</Badge>
          <span>{[job.harness, job.runner].filter(Boolean).join(' on ')}</span>
          {hasLog(job) && (
            <a href={`?job=${job.id}#log`} aria-label={`Log of job ${job.id}`}>
              Log
            </a>
          )}
        </div>
        {job.record && <GoalRecord record={job.record} />}
      </div>
      {job.startedAt !== null && (
        <div class="figures">
          <span>{formatDuration((job.endedAt ?? now) - job.startedAt)}</span>
          <span class="muted">{formatCost(costOfJob(job))}</span>
        </div>
      )}
    </li>
  );
};

/** A job whose `setup` failed has a log although it never started. */
export const hasLog = ({ startedAt, endedAt }: JobView): boolean => startedAt !== null || endedAt !== null;

const GoalRecord: FC<{ record: HarnessRecord }> = ({ record }) => (
  <details>
    <summary>Goal record</summary>
    <Facts of={recordFacts(record)} />
  </details>
);

export const Verdicts: FC<Pick<IssueHistory, 'gates' | 'head'>> = ({ gates, head }) => (
  <Card id="verdicts" title="Verdicts">
    <ul class="rows">
      {[...Map.groupBy(gates, ({ sha }) => sha)].toReversed().map(([sha, verdicts]) => (
        <li>
          <div class="verdicts">
            <div class="meta">
              <code title={sha}>{shortSha(sha)}</code>
              <span>{sha === head ? 'the current head' : 'an earlier head, so these no longer count'}</span>
            </div>
            {verdicts.map(({ gate, verdict, note }) => (
              <p>
                <Badge tone={verdict === 'approve' ? 'good' : 'bad'}>{verdict}</Badge> <strong>{gate}</strong>{' '}
                <span class="muted">{note}</span>
              </p>
            ))}
          </div>
        </li>
      ))}
    </ul>
  </Card>
);

export const Timeline: FC<{ events: EventView[] }> = ({ events }) => (
  <Card id="timeline" title="Timeline" aside="Newest first">
    {events.length === 0 && <Empty>Nothing has happened yet.</Empty>}
    <ol class="timeline">
      {events.toReversed().map(({ id, at, state, stage, decision, kind, plainReason }) => (
        <li id={`event-${id}`} class={ENDINGS[decision ?? state] ?? 'calm'}>
          <div class="meta">
            <strong>{decision ? `${stage}: ${decision}` : (BY_PERSON[kind] ?? state)}</strong>
            <Moment at={at} />
          </div>
          <p>{plainReason}</p>
        </li>
      ))}
    </ol>
  </Card>
);
