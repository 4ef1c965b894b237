import { onTestFinished } from 'vitest';
import { newManualRunner } from './manual-runner.ts';
import { startSite } from './site.ts';

/** One scope, `core`, whose only issue is being worked on, for the length of one test. */
export async function startSolo({ title = 'The first issue', settings = {} } = {}) {
  const site = await startSite();
  onTestFinished(() => site.close());
  const repo = await site.github.createRepo();
  await repo.openIssue({ title, labels: ['headless'] });
  await site.configure({ core: { repos: [repo], ...settings } });
  const manual = await newManualRunner(site, 'box', [repo]);
  const job = await manual.take();
  return { site, repo, manual, job, story: `/issues/${(await site.issue(job.name)).id}` };
}
