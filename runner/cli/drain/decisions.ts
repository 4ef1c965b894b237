// When a drain ends, and with which exit code.
import { SECOND } from '../../../src/protocol/duration.ts';
import type { IssueView, ScopeView } from '../../../src/protocol/views.ts';
import { type IssueState, PARKED } from '../../../src/protocol/vocabulary.ts';
import { EXIT } from '../../system/failure.ts';
import type { Request } from '../signals.ts';

export const OUTAGE_PATIENCE_MS = 30 * SECOND;

/** `troubledMs` is how long the refresh has had an outage without a break. */
export function judgeFirstRefresh(view: ScopeView, troubledMs: number): 'wait' | 'ready' | { fault: string } {
  const messages = (kind: string): string[] => view.problems.filter((p) => p.kind === kind).map((p) => p.message);
  const [setup, outages] = [messages('setup'), messages('outage')];
  if (setup.length > 0) return { fault: setup.join('\n') };
  if (outages.length > 0) return troubledMs >= OUTAGE_PATIENCE_MS ? { fault: outages.join('\n') } : 'wait';
  return view.syncing ? 'wait' : 'ready';
}

export interface Bounds {
  watch: boolean;
  maxCycles: number;
  timeoutMs: number;
}

/** Each way to end, with what it asks of the runner. */
export const HALT = {
  drained: 'finish',
  stopped: 'finish',
  'max-cycles': 'finish',
  interrupted: 'finish',
  timeout: 'cancel',
  cancelled: 'cancel',
  detached: 'detach',
} as const satisfies Record<string, Request>;
export type DrainEnding = keyof typeof HALT;

export const isAtRest = (view: ScopeView): boolean => !view.syncing && !view.busy;

/** An ending that does not depend on the scope: a signal or the clock. */
export function imposedEnding(bounds: Bounds, request: Request | null, elapsedMs: number): DrainEnding | null {
  if (request === 'detach') return 'detached';
  if (request === 'cancel') return 'cancelled';
  if (elapsedMs >= bounds.timeoutMs) return 'timeout';
  return request === 'finish' ? 'interrupted' : null;
}

export function naturalEnding(bounds: Bounds, view: ScopeView): DrainEnding | null {
  if (view.stopped) return 'stopped';
  if (isAtRest(view) && (!bounds.watch || view.cycles >= bounds.maxCycles)) return 'drained';
  // A cycle lasts until the next refresh begins, so the last one still gets its share of time.
  return view.cycles > bounds.maxCycles ? 'max-cycles' : null;
}

const FORCE: Request[] = ['finish', 'cancel', 'detach'];

/** A drain that is ending can be hurried, never slowed. */
export const supersedes = (next: DrainEnding, current: DrainEnding | null): boolean =>
  current === null || FORCE.indexOf(HALT[next]) > FORCE.indexOf(HALT[current]);

/** A dispatched issue is listed as queued: it is still to be done. */
export type Summary = Record<Exclude<IssueState, 'dispatched'>, IssueView[]>;

export function summaryOf(issues: IssueView[]): Summary {
  const having = (...states: IssueState[]): IssueView[] => issues.filter(({ state }) => states.includes(state));
  return {
    done: having('done'),
    blocked: having('blocked'),
    failed: having('failed'),
    quarantined: having('quarantined'),
    waiting: having('waiting'),
    queued: having('dispatched', 'queued'),
    surfaced: having('surfaced'),
    skipped: having('skipped'),
  };
}

export const parkedIn = (report: Summary): IssueView[] =>
  Object.values(report).flatMap((issues) => issues.filter(({ state }) => PARKED.includes(state)));

/** Issues that another drain would work on without a person's help. */
export function workLeft(report: Summary, ending: DrainEnding): IssueView[] {
  const goesOnByItself = ({ reasonCode, stage }: IssueView): boolean =>
    reasonCode === 'outage' || reasonCode === 'daily-budget' || (ending !== 'drained' && stage === 'merge');
  return [...report.queued, ...report.waiting.filter(goesOnByItself)];
}

export interface DrainOutcome {
  ending: DrainEnding;
  /** False if the drain ended before it had read the whole backlog. */
  began: boolean;
  report: Summary;
}

export function exitCodeOf({ ending, began, report }: DrainOutcome): number {
  if (!began || workLeft(report, ending).length > 0) return EXIT.workLeft;
  return parkedIn(report).length > 0 ? EXIT.parked : EXIT.ok;
}
