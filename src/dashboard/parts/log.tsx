// A job's output. The page carries its end; each update then carries only what is new, which the script appends.
import type { FC } from 'hono/jsx';
import type { Invocation } from '../../runtime/invocation.ts';
import { tail } from '../../protocol/text.ts';
import type { JobView } from '../../protocol/views.ts';
import { issueName, printable } from '../../protocol/display.ts';
import { href } from '../format.ts';
import { call } from '../operations.ts';
import { Card } from './basics.tsx';

const MOST_READS = 10;
const MOST_SHOWN = 100_000;

export interface Excerpt {
  job: JobView;
  text: string;
  /** `JOB.OFFSET`: where the next excerpt begins. */
  after: string;
  /** The log goes on beyond what one request may read. */
  behind: boolean;
}

export async function readLog(run: Invocation, job: JobView, after = ''): Promise<Excerpt> {
  const [id, offset = 0] = after.split('.').map(Number);
  let from = id === job.id ? offset : 0;
  let text = '';
  let behind = true;
  for (let reads = 0; behind && reads < MOST_READS; reads++) {
    const piece = await call(run, 'log', { job: job.id, from });
    behind = !piece.ended && piece.next !== from;
    text += piece.text;
    from = piece.next;
  }
  return { job, text: printable(tail(text, MOST_SHOWN)), after: `${job.id}.${from}`, behind };
}

export const Log: FC<Excerpt> = ({ job, text, after, behind }) => (
  <Card id="log" title={`Log of ${job.stage}, job ${job.id}`} aside={<code>sluice logs {issueName(job)}</code>}>
    <pre
      id={`log-${job.id}`}
      role="group"
      aria-label="Output"
      tabindex={0}
      data-after={after}
      data-behind={behind ? '' : undefined}
    >
      <samp data-empty={job.endedAt === null ? 'No output yet.' : 'No output is kept for this job.'}>{text}</samp>
    </pre>
    {behind && (
      <footer>
        <a href={`${href(`/issues/${job.issueId}`, { job: job.id, after })}#log`}>Read on</a>
      </footer>
    )}
  </Card>
);
