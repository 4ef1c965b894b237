import { formatCost, issueName, recordFacts, shortSha } from '../../../src/protocol/display.ts';
import { formatDuration } from '../../../src/protocol/duration.ts';
import type { EventView, GateView, IssueHistory, JobView } from '../../../src/protocol/views.ts';
import type { Screen } from './output.ts';
import { type Column, paragraphs, STATE_STYLE, table } from './table.ts';
import { printableLine, localTime } from './text.ts';

const GATE_COLUMNS: Column<GateView>[] = [
  { title: 'GATE', cell: (gate) => gate.gate },
  { title: 'VERDICT', cell: (gate) => gate.verdict, style: (gate) => (gate.verdict === 'approve' ? 'green' : 'red') },
  { title: 'COMMIT', cell: (gate) => shortSha(gate.sha) },
  { title: 'NOTE', cell: (gate) => gate.note, shrinks: true },
];

const EVENT_COLUMNS: Column<EventView>[] = [
  { title: 'TIME', cell: (event) => localTime(event.at) },
  { title: 'STATE', cell: (event) => event.state, style: (event) => STATE_STYLE[event.state] },
  { title: 'STAGE', cell: (event) => event.stage },
  { title: 'REASON', cell: (event) => event.reason, shrinks: true },
];

export function historyLines(
  { issue, branch, head, guidance, gates, jobs, events }: IssueHistory,
  screen: Screen,
): string[] {
  const state = [issue.state, issue.stage && `at ${issue.stage}`, !issue.open && '(closed)'].filter(Boolean).join(' ');
  return paragraphs(
    [
      screen.paint('bold', printableLine(`${issueName(issue)} ${issue.title}`)),
      ...facts({
        Address: issue.url,
        State: state,
        Reason: issue.reason,
        Guidance: guidance,
        Lane: [issue.lane, issue.tier].filter(Boolean).join(', '),
        Rank: issue.rank,
        Branch: branch && (head ? `${branch} at ${shortSha(head)}` : branch),
        PR: issue.prUrl && (issue.merged ? `${issue.prUrl} (merged)` : issue.prUrl),
        Cost: formatCost(issue),
      }),
    ],
    table(gates, GATE_COLUMNS, screen),
    ...jobs.map((job) => [screen.paint('bold', jobHeading(job)), ...recordLines(job)]),
    table(events, EVENT_COLUMNS, screen),
  );
}

export function jobHeading({ id, stage, harness, runner, result, state }: JobView): string {
  return printableLine(`Job ${id}: ${stage} with ${harness}${runner ? ` on ${runner}` : ''}, ${result ?? state}`);
}

function recordLines({ record }: JobView): string[] {
  return record ? facts({ ...recordFacts(record), Time: formatDuration(record.elapsedMs) }) : [];
}

/** Never cut: this is where a person comes to read the whole reason. */
const facts = (values: Record<string, string | null>): string[] =>
  Object.entries(values).flatMap(([name, value]) => (value ? `  ${name.padEnd(11)}${printableLine(value)}` : []));
