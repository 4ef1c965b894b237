import { expect, onTestFinished, test } from 'vitest';
import { gauge } from '../../src/api/metrics.ts';
import { newManualRunner } from '../dashboard/manual-runner.ts';
import { startSite } from '../dashboard/site.ts';

test('/metrics gives the admin the totals, and no series twice', async () => {
  const site = await startSite();
  onTestFinished(() => site.close());
  const repo = await site.github.createRepo();
  repo.seedIssues(4, (index) => ({ labels: [index < 3 ? 'headless' : 'consult'] }));
  await site.configure({ core: { repos: [repo] } });
  const manual = await newManualRunner(site, 'box', [repo]);
  await (await manual.take()).end('failed', 'No luck', 1.25);
  await manual.take();

  const scrape = (token: string) => fetch(`${site.url}/metrics`, { headers: { authorization: `Bearer ${token}` } });
  expect((await scrape('wrong')).status).toBe(401);
  expect((await scrape((await site.admin('createToken', { name: 'other' })).token)).status).toBe(403);

  const response = await scrape(site.adminToken);
  expect(response.headers.get('content-type')).toBe('text/plain; version=0.0.4; charset=utf-8');
  const samples = (await response.text()).split('\n').filter((line) => line && !line.startsWith('#'));
  expect(samples).toEqual(
    expect.arrayContaining([
      'sluice_issues{scope="core",state="failed"} 1',
      'sluice_issues{scope="core",state="queued"} 1',
      'sluice_lane_issues{scope="core",lane="consult"} 1',
      'sluice_jobs_running{scope="core"} 1',
      'sluice_spent_today_usd{scope="core"} 1.25',
      'sluice_problems{scope="core",kind="setup"} 0',
      expect.stringMatching(/^sluice_runner_jobs\{runner="box",id="[\w-]{36}"\} 1$/),
    ]),
  );
  expect(new Set(samples.map((line) => line.split(' ')[0])).size).toBe(samples.length);
});

test('label values are escaped', () => {
  expect(gauge('x', 'Help.', [[{ name: 'a"b\\c\nd' }, 1]])).toBe(
    '# HELP sluice_x Help.\n# TYPE sluice_x gauge\nsluice_x{name="a\\"b\\\\c\\nd"} 1\n',
  );
});
