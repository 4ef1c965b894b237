import { spoken } from '../../../src/protocol/duration.ts';
import type { EventView, GateView, JobView, Story } from '../../../src/protocol/views.ts';
import type { Screen } from './output.ts';
import { type Column, paragraphs, STATE_STYLE, table } from './table.ts';
import { dollars, grouped, issueName } from '../../../src/protocol/display.ts';
import { inertLine, localTime } from './text.ts';

const short = (sha: string): string => sha.slice(0, 7);

const GATE_COLUMNS: Column<GateView>[] = [
  { title: 'GATE', cell: (gate) => gate.gate },
  { title: 'VERDICT', cell: (gate) => gate.verdict, style: (gate) => (gate.verdict === 'approve' ? 'green' : 'red') },
  { title: 'COMMIT', cell: (gate) => short(gate.sha) },
  { title: 'NOTE', cell: (gate) => gate.note, shrinks: true },
];

const EVENT_COLUMNS: Column<EventView>[] = [
  { title: 'TIME', cell: (event) => localTime(event.at) },
  { title: 'STATE', cell: (event) => event.state, style: (event) => STATE_STYLE[event.state] },
  { title: 'STAGE', cell: (event) => event.stage },
  { title: 'REASON', cell: (event) => event.reason, shrinks: true },
];

export function storyLines({ issue, branch, head, gates, jobs, events }: Story, screen: Screen): string[] {
  const state = [issue.state, issue.stage && `at ${issue.stage}`, !issue.open && '(closed)'].filter(Boolean).join(' ');
  return paragraphs(
    [
      screen.paint('bold', inertLine(`${issueName(issue)} ${issue.title}`)),
      ...facts({
        Address: issue.url,
        State: state,
        Reason: issue.reason,
        Lane: [issue.lane, issue.tier].filter(Boolean).join(', '),
        Rank: issue.rank,
        Branch: branch && (head ? `${branch} at ${short(head)}` : branch),
        PR: issue.prUrl && (issue.merged ? `${issue.prUrl} (merged)` : issue.prUrl),
        Cost: dollars(issue.costUsd),
      }),
    ],
    table(gates, GATE_COLUMNS, screen),
    ...jobs.map((job) => [screen.paint('bold', jobHeading(job)), ...recordLines(job)]),
    table(events, EVENT_COLUMNS, screen),
  );
}

export function jobHeading({ id, stage, harness, runner, result, state }: JobView): string {
  return inertLine(`Job ${id}: ${stage} with ${harness}${runner ? ` on ${runner}` : ''}, ${result ?? state}`);
}

function recordLines({ record }: JobView): string[] {
  if (!record) return [];
  const cost = record.costUsd === null ? null : dollars(record.costUsd);
  return facts({
    Model: record.model,
    Mode: `${record.mode} (${record.modeReason})`,
    Session: record.session,
    Objective: record.objective,
    Status: record.nativeStatus,
    Ended: record.terminalReason,
    Evaluator: record.evaluatorReasons.join(' / '),
    Turns: record.lastTurn ? `${record.turns}, the last being ${record.lastTurn}` : String(record.turns),
    Tokens: `${grouped(record.tokens)} of ${grouped(record.tokenBudget)}`,
    Cost: cost && (record.costIsEstimate ? `${cost} (an estimate)` : cost),
    Time: spoken(record.elapsedMs),
  });
}

/** Never cut: this is where a person comes to read the whole reason. */
const facts = (values: Record<string, string | null>): string[] =>
  Object.entries(values).flatMap(([name, value]) => (value ? `  ${name.padEnd(11)}${inertLine(value)}` : []));
