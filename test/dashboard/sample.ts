// Sample data: two weeks of work on a backlog, up to a morning on which agents are running and some issues need a person.
import { DAY, MINUTE } from '../../src/protocol/duration.ts';
import { newManualRunner } from './manual-runner.ts';
import { startSite, until } from './site.ts';

const FINISHED_BY_DAY = [2, 4, 3, 5, 1, 0, 4, 6, 3, 5, 2, 4, 3];

const LAST_NIGHT = [
  'Pagination skips a row when two orders share a timestamp',
  'Return 429 with Retry-After from the rate limiter',
  'CSV export drops the last line of large reports',
  'Migrate sessions from Redis to Postgres',
  'Webhook retries ignore the configured back-off',
  'Flaky test: refunds settle in the wrong order',
  'Trim whitespace in coupon codes',
  'Invoice totals round half-cents the wrong way',
  'Search returns archived projects',
];
const PARKED: Record<string, [status: string, summary: string]> = {
  [LAST_NIGHT[3]!]: ['blocked', 'Should existing sessions survive the move, or may everyone be logged out once?'],
  [LAST_NIGHT[5]!]: ['failed', 'Could not reproduce the failure in 200 runs'],
};
const CHORES = ['Validate input to', 'Add tests for', 'Speed up', 'Document', 'Handle time-outs in', 'Log errors in'];
const AREAS = [
  'orders',
  'invoices',
  'refunds',
  'search',
  'exports',
  'webhooks',
  'sign-up',
  'billing',
  'teams',
  'uploads',
];
const chore = (index: number) => `${CHORES[index % CHORES.length]} ${AREAS[Math.floor(index / 6) % AREAS.length]}`;

const OUTPUT = `Reading src/calendar/range.ts
$ npm test -- calendar
 \x1b[31mFAIL\x1b[0m  keeps the last day of a range across a change of clocks
The range is cut in local time and compared in UTC. Comparing dates instead of instants.
$ npm test -- calendar
 \x1b[32mPASS\x1b[0m  24 tests
`;

/** With `days` at 0 it has only the last night, and is quick to make. */
export async function startSample(days = FINISHED_BY_DAY.length) {
  const history = FINISHED_BY_DAY.slice(0, days);
  let clock = -(days + 1) * DAY;
  const site = await startSite({ shift: clock });
  const pass = (minutes: number) => site.setClock((clock += minutes * MINUTE));
  const api = await site.github.createRepo({ name: 'api' });
  const web = await site.github.createRepo({ name: 'web' });
  const older = history.reduce((sum, count) => sum + count, 0);
  api.seedIssues(older, (index) => ({ title: chore(index), labels: ['headless', 'P0'] }));
  api.seedIssues(LAST_NIGHT.length, (index) => ({ title: LAST_NIGHT[index], labels: ['headless', 'P1'] }));
  api.seedIssues(14, (index) => ({ title: chore(older + index), labels: ['headless', index < 5 ? 'P2' : 'P3'] }));
  api.seedIssues(9, (index) => ({ title: chore(index * 7), labels: [['interactive'], ['consult'], []][index % 3] }));
  await site.configure({
    backend: { repos: [api], max_parallel: 4, daily_budget_usd: 60 },
    frontend: { repos: [web], workflow: 'gated', select: 'all', harness: 'codex', daily_budget_usd: 40 },
  });
  const builder = await newManualRunner(site, 'build-1', [api], { harnesses: ['claude'], sandbox: 'container' });
  const laptop = await newManualRunner(site, 'laptop', [web], { harnesses: ['codex'], slots: 2, tags: ['macos'] });

  async function work(costUsd: number, merges = true) {
    const job = await builder.take();
    const parking = PARKED[job.brief.issue!.title];
    await pass(9 + costUsd * 4);
    await (parking ? job.end(...parking, costUsd) : job.push(costUsd));
    const { pr } = await site.reaches(job.name, parking?.[0] ?? 'done');
    if (pr && merges) await api.merge(pr);
  }
  for (const [day, count] of history.entries()) {
    await site.setClock((clock = (day - days) * DAY - 240 * MINUTE));
    for (let n = 0; n < count; n++) await work(1.1 + ((day * 7 + n * 5) % 11) * 0.31);
  }
  await site.setClock((clock = -240 * MINUTE));
  for (const costUsd of [2.14, 1.37, 3.62, 1.85, 2.48, 4.06, 0.71]) await work(costUsd, costUsd < 2.4);

  const gated = await web.openIssue({
    title: 'Date picker loses a day across a change of clocks',
    labels: ['headless'],
  });
  const stranger = await web.openIssue({ title: 'Add a high-contrast theme', as: site.github.stranger });
  await site.admin('kick', { name: 'frontend' });
  await site.settle();
  await site.reaches(`acme/web#${stranger}`, 'surfaced');
  const findings = [{ severity: 'medium', issue: 'The end of the range is still local time.', file: 'src/range.ts' }];
  for (const answer of [
    { decision: 'fix', reason: 'Ranges are compared as instants.', loc_estimate: 40 },
    null,
    { verdict: 'reject', findings },
    null,
    { verdict: 'approve' },
    { verdict: 'approve' },
  ]) {
    const job = await laptop.take();
    await pass(answer ? 3 : 11);
    await (answer ? job.answer({ answer }, 0.42) : job.push(1.63));
  }

  const running = [];
  for (const [manual, minutes, costUsd] of [
    [builder, 23, 2.31],
    [laptop, 12, 0.94],
    [builder, 4, 0.38],
  ] as const) {
    await site.setClock((clock = Math.max(clock, -(minutes + 0.3) * MINUTE)));
    await Promise.all([builder.beat(), laptop.beat()]);
    running.push({ ...(await manual.take()), costUsd });
  }
  await site.setClock(0);
  for (const job of running) await job.say(OUTPUT, job.costUsd);
  await site.admin('kick', { name: 'backend' });
  await until('the merges to be seen', async () => (await site.issue(`acme/api#${older + 7}`)).merged);
  await site.settle();
  return { site, gated: await site.issue(`acme/web#${gated}`) };
}
