import type { Command } from 'commander';
import { formatDuration } from '../../../src/protocol/duration.ts';
import type { RunnerView, ScopeView } from '../../../src/protocol/views.ts';
import { Lane } from '../../../src/protocol/vocabulary.ts';
import { examples, optionsOf } from '../command.ts';
import { present, type Screen } from '../terminal/output.ts';
import { type Column, paragraphs, table } from '../terminal/table.ts';
import { grouped } from '../../../src/protocol/display.ts';
import { printableLine, localTime } from '../terminal/text.ts';
import { obstacles, runningTable, spendToday, stateTally, tally, tokensToday } from '../terminal/views.ts';
import { withWorker } from '../worker.ts';

export function define(command: Command): void {
  command.argument('[scope]', 'Only this scope');
  examples(command, {
    'sluice status': 'What has landed, what needs a person, and what it cost',
    "sluice status --json | jq '.scopes[].states'": 'The counts, for a script',
  });
  command.action((scope: string | undefined) => {
    const options = optionsOf(command);
    return withWorker(options, async ({ client, passive }) => {
      const [status, { runners }] = await Promise.all([client('status', { scope }), client('runners', {})]);
      const now = Date.now();
      await present(options, { ...status, runners }, (screen) =>
        paragraphs(
          ...status.scopes.map((view) => scopeLines(view, passive, now, screen)),
          status.scopes.length === 0 ? ['There are no scopes yet. Start with `sluice drain` or `sluice apply`.'] : [],
          passive ? [] : runnerLines(runners, now, screen),
        ),
      );
    });
  });
}

function activity(view: ScopeView, passive: boolean): string {
  if (view.stopped) return 'stopped';
  if (passive) return 'no drain or server is running';
  if (view.syncing) return 'reading the forge';
  return view.busy ? 'working' : 'idle';
}

function scopeLines(view: ScopeView, passive: boolean, now: number, screen: Screen): string[] {
  const { run, lanes, running } = view;
  const completed = run.completedAt === null ? '' : `, completed ${localTime(run.completedAt)}`;
  return [
    `${screen.paint('bold', printableLine(view.name))}: ${activity(view, passive)}`,
    `  Repos    ${grouped(view.repos)}`,
    `  Issues   ${stateTally(view)}`,
    `  Lanes    ${tally(Lane.options.map((lane) => [lane, lanes[lane]])) || 'none'}`,
    `  Spend    ${spendToday(view)}, ${tokensToday(view)}`,
    `  Run      started ${localTime(run.startedAt)}${completed}`,
    `  Agents   ${running.length} of ${view.maxParallel}`,
    ...runningTable(running, now, { ...screen, width: screen.width - 2 }).map((line) => `  ${line}`),
    ...obstacles(view).map((obstacle) => screen.paint('yellow', `  ! ${printableLine(obstacle)}`)),
  ];
}

function runnerLines(runners: RunnerView[], now: number, screen: Screen): string[] {
  const columns: Column<RunnerView>[] = [
    { title: 'RUNNER', cell: (runner) => runner.name },
    { title: 'SEEN', cell: (runner) => (runner.online ? 'online' : `${formatDuration(now - runner.seenAt)} ago`) },
    { title: 'JOBS', cell: (runner) => `${runner.jobs} of ${runner.slots}` },
    { title: 'SANDBOX', cell: (runner) => runner.sandbox },
    { title: 'HARNESSES', cell: (runner) => runner.harnesses.join(', '), shrinks: true },
    { title: 'NOTICES', cell: (runner) => runner.notices.join(' '), shrinks: true },
  ];
  return table(runners, columns, screen);
}
