// What a drain prints when it ends.
import { counted } from '../../../src/protocol/text.ts';
import type { IssueView, ScopeView } from '../../../src/protocol/views.ts';
import { Lane } from '../../../src/protocol/vocabulary.ts';
import type { Screen } from '../terminal/output.ts';
import { type Column, paragraphs, STATE_STYLE, table } from '../terminal/table.ts';
import { grouped, issueName } from '../../../src/protocol/display.ts';
import { printableLine } from '../terminal/text.ts';
import { ISSUE_COLUMNS, obstacles, spendToday, tally } from '../terminal/views.ts';
import { type DrainEnding, type DrainOutcome, parkedIn, type Summary, workLeft } from './decisions.ts';
import type { Preview } from './gather.ts';

const MOST_ROWS = 20;
const MOST_PREVIEW_ROWS = 50;

type Item = Pick<IssueView, 'repo' | 'number' | 'title' | 'reason' | 'pr'>;

const items = (issues: IssueView[]): Item[] =>
  issues.map(({ repo, number, title, reason, pr }) => ({ repo, number, title, reason, pr }));

export const reportJson = (report: Summary): Record<string, Item[]> =>
  Object.fromEntries(Object.entries(report).map(([name, issues]) => [name, items(issues)]));

export const previewJson = ({ issues, dispatch }: Preview): { lanes: Record<string, Item[]>; dispatch: Item[] } => ({
  lanes: Object.fromEntries(Lane.options.map((lane) => [lane, items(issues.filter((issue) => issue.lane === lane))])),
  dispatch: items(dispatch),
});

const SECTIONS: [keyof Summary, string][] = [
  ['done', 'Done'],
  ['blocked', 'Parked, blocked'],
  ['failed', 'Parked, failed'],
  ['quarantined', 'Parked, quarantined'],
  ['waiting', 'Waiting'],
  ['queued', 'Still queued'],
  ['surfaced', 'Surfaced for a person'],
  ['skipped', 'Skipped'],
];

const HEADLINE: Record<DrainEnding, string> = {
  drained: 'Stopped with work left',
  stopped: 'Stopped',
  'max-cycles': 'Stopped at --max-cycles',
  timeout: 'Stopped at --timeout',
  interrupted: 'Interrupted',
  cancelled: 'Cancelled',
  detached: 'Detached',
};

export interface Closing extends DrainOutcome {
  view: ScopeView;
  sawWork: boolean;
  /** Only named issues were worked on. */
  named: boolean;
}

export function summaryLines(closing: Closing, screen: Screen): string[] {
  const { report, ending, view, named } = closing;
  // A cut address cannot be opened, so the title gives way first.
  const pull: Column<IssueView> = {
    cell: (issue) => issue.prUrl ?? issue.reason,
    shrinks: report.done.some(({ prUrl }) => !prUrl),
  };
  const sections = SECTIONS.map(([state, heading]) => {
    // A backlog's held issues are many and were never in question, so their count is enough.
    const issues = report[state].filter(({ lane }) => named || state !== 'skipped' || lane === 'headless');
    if (issues.length === 0) return [];
    const columns = [ISSUE_COLUMNS.name, ISSUE_COLUMNS.title, state === 'done' ? pull : ISSUE_COLUMNS.reason];
    const untitled = columns.map((column) => ({ ...column, title: '' }));
    return [
      screen.paint(STATE_STYLE[state], `${heading} (${grouped(issues.length)})`),
      ...table(issues.slice(0, MOST_ROWS), untitled, screen, '  '),
      ...andMore(issues.length - MOST_ROWS, `sluice queue --state ${state}`),
    ];
  });
  const headline = ending === 'drained' && workLeft(report, ending).length === 0 ? 'Drained' : HEADLINE[ending];
  const counts = tally(SECTIONS.map(([state]) => [state, report[state].length])) || 'nothing done';
  const totals = screen.paint('bold', `${headline}: ${counts}. Spent ${spent(view)}.`);
  return paragraphs(...sections, [totals, ...advice(closing).map(printableLine)]);
}

/** Some harnesses report no cost, and their work was not free. */
const spent = (view: ScopeView): string =>
  view.today.usd === 0 && view.today.tokens > 0
    ? `${grouped(view.today.tokens)} tokens today; no cost was reported`
    : spendToday(view);

/** Why nothing more was done, and the next command. */
function advice({ report, ending, view, began, sawWork, named }: Closing): string[] {
  const [parked] = parkedIn(report);
  const unapproved = Object.values(report).flatMap((issues) => issues.filter((issue) => issue.needsApproval))[0];
  const unfinished = !began || workLeft(report, ending).length > 0;
  const idle = !unfinished && !sawWork && !named && report.done.length === 0;
  return [
    ...(idle ? whyIdle(view, report.skipped[0] ?? report.surfaced[0]) : []),
    ...(unfinished ? [...obstacles(view), 'To go on, run the same command again.'] : []),
    ...(parked ? [`To see why an issue is parked: sluice show ${issueName(parked)}`] : []),
    ...(parked ? [`To try again: sluice retry ${named ? issueName(parked) : '--all'}`] : []),
    ...(unapproved ? [`To approve an issue once you have read it: sluice approve ${issueName(unapproved)}`] : []),
  ];
}

function whyIdle({ lanes }: ScopeView, example: IssueView | undefined): string[] {
  const open = Lane.options.reduce((sum, lane) => sum + lanes[lane], 0);
  if (open === 0) return ['Nothing to do: there are no open issues. To wait for some, add --watch.'];
  if (lanes.headless > 0) {
    return ['Nothing to do: no headless issue can start. To see why: sluice queue --lane headless'];
  }
  return [
    `Nothing to do: ${counted(open, 'open issue')}, and none is labelled headless.`,
    `Add that label, have issues labelled with --triage, or name one: sluice run ${example ? issueName(example) : 'ISSUE'}`,
  ];
}

/** One ranked view of every lane, with the dispatches marked. */
export function previewLines({ issues, dispatch }: Preview, view: ScopeView, screen: Screen): string[] {
  const ready = new Set(dispatch.map(({ id }) => id));
  const shown = issues.filter(({ id }, at) => at < MOST_PREVIEW_ROWS || ready.has(id));
  const { name, tier, lane, title } = ISSUE_COLUMNS;
  const would: Column<IssueView> = {
    title: 'WOULD',
    cell: (issue) => (ready.has(issue.id) ? 'dispatch' : `leave: ${issue.reason}`),
    style: (issue) => (ready.has(issue.id) ? 'green' : 'dim'),
    shrinks: true,
  };
  const why = dispatch.length === 0 && view.held.length === 0 ? whyIdle(view, issues[0]) : obstacles(view);
  return paragraphs(
    [...table(shown, [name, tier, lane, title, would], screen), ...andMore(issues.length - shown.length, '--json')],
    [`Would dispatch ${counted(dispatch.length, 'issue')}. Nothing was changed.`, ...why.map(printableLine)],
  );
}

const andMore = (count: number, where: string): string[] =>
  count > 0 ? [`  and ${grouped(count)} more: see ${where}`] : [];
