// How values are shown to people, in the terminal, the dashboard and on the forge alike.
import stripAnsi from 'strip-ansi';
import type { Cost } from './cost.ts';
import type { HarnessRecord } from './result.ts';

export const STEERING = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** The text without escape codes, control characters or changes of direction. Lines and tabs stay. */
export const printable = (text: string): string => stripAnsi(text).replace(/\r\n?/g, '\n').replace(STEERING, '');

// Not toLocaleString, which costs a short command more than all its work.
export const grouped = (count: number | string): string => String(count).replace(/\B(?=(\d{3})+(?!\d))/g, ',');

export const dollars = (usd: number): string =>
  usd > 0 && usd < 0.005 ? 'under $0.01' : `$${grouped(usd.toFixed(2))}`;

/** Work whose cost is not known was not free, so it is never shown as $0.00. */
export function formatCost({ costUsd, costIsEstimate, costIsPartial }: Cost): string {
  if (costIsPartial && costUsd < 0.005) return 'unknown';
  return `${costIsPartial ? 'at least ' : ''}${dollars(costUsd)}${costIsEstimate ? ' (an estimate)' : ''}`;
}

export const shortSha = (sha: string, length = 7): string => sha.slice(0, length);

export const timestamp = (at: number): string => new Date(at).toISOString().replace(/\.\d+/, '');

/** A harness's record as rows for a person. Null leaves a row out. */
export function recordFacts(record: HarnessRecord): Record<string, string | null> {
  const { costUsd, costIsEstimate } = record;
  return {
    Model: record.model,
    Mode: `${record.mode} (${record.modeReason})`,
    Session: record.session,
    Objective: record.objective,
    Status: record.nativeStatus,
    Ended: record.terminalReason,
    Evaluator: record.evaluatorReasons.join('\n'),
    Turns: record.lastTurn ? `${record.turns}, the last being ${record.lastTurn}` : String(record.turns),
    Tokens: `${grouped(record.tokens)} of ${grouped(record.tokenBudget)}`,
    Cost: costUsd === null ? null : formatCost({ costUsd, costIsEstimate, costIsPartial: false }),
  };
}

/** An issue's key, or the repository of a job that belongs to no issue. */
export const issueName = ({ key, repo }: { key: string | null; repo: string }): string => key ?? repo;
