import { onTestFinished } from 'vitest';
import { newHand } from './hand.ts';
import { startSite } from './site.ts';

/** One scope, `core`, whose only issue is being worked on, for the length of one test. */
export async function startSolo({ title = 'The first issue', settings = {} } = {}) {
  const site = await startSite();
  onTestFinished(() => site.close());
  const repo = await site.github.createRepo();
  await repo.openIssue({ title, labels: ['headless'] });
  await site.configure({ core: { repos: [repo], ...settings } });
  const hand = await newHand(site, 'box', [repo]);
  const job = await hand.take();
  return { site, repo, hand, job, story: `/issues/${(await site.issue(job.name)).id}` };
}
