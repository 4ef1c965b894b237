// The columns of no-github-backlog's backlog.csv, so that tools written for it keep working.
import { stringify } from 'csv-stringify/sync';
import { SECOND } from '../../src/protocol/duration.ts';
import type { EventView } from '../../src/protocol/views.ts';
import { issueName } from '../../src/protocol/display.ts';
import { printableLine } from './terminal/text.ts';

const COLUMNS: Record<string, (event: EventView) => string | number | null> = {
  date: (event) => new Date(event.at).toISOString(),
  run_id: (event) => event.runId,
  issue: issueName,
  issue_title: (event) => event.title,
  issue_url: (event) => event.url,
  stage: (event) => event.stage,
  decision: (event) => event.decision,
  reasoning: (event) => event.reason,
  subagent_type: (event) => event.harness,
  model: (event) => event.model,
  // Each agent stage has one prompt, named after it.
  prompt_template: (event) => event.harness && event.stage,
  pr_number: (event) => event.pr,
  pr_url: (event) => event.prUrl,
  ci_status: (event) => event.ci,
  duration_s: (event) => (event.durationMs === null ? null : Math.round(event.durationMs / SECOND)),
};

export const CSV_HEADER = `${Object.keys(COLUMNS).join('|')}\n`;

/** By the id of a stage's exit. */
export type LaterPulls = Map<number, Pick<EventView, 'pr' | 'prUrl'>>;

/** A pull request opens just after the stage that made its change, so only a later event names it. */
export async function laterPulls(pages: AsyncIterable<EventView[]>): Promise<LaterPulls> {
  const found: LaterPulls = new Map();
  const lastExits = new Map<number, number>();
  for await (const events of pages) {
    for (const { id, issueId, kind, decision, pr, prUrl } of events) {
      const exit = lastExits.get(issueId);
      if (exit !== undefined && pr !== null) found.set(exit, { pr, prUrl });
      if (pr !== null || kind === 'retry') lastExits.delete(issueId);
      else if (decision !== null) lastExits.set(issueId, id);
    }
  }
  return found;
}

/** One line for each event. No cell can add a line or a column, or be taken for a formula. */
export function csvRows(events: EventView[], pulls?: LaterPulls): string {
  const filled = events.map((event) => ({ ...event, ...pulls?.get(event.id) }));
  const rows = filled.map((event) => Object.values(COLUMNS).map((cell) => cell(event)));
  return stringify(rows, { delimiter: '|', escape_formulas: true, cast: { string: printableLine } });
}
