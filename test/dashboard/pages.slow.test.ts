import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { faultsOf, launch, PHONE, visit, WIDE } from './browser.ts';
import { startSample } from './sample.ts';
import { type Site, startSite } from './site.ts';

let browser: Browser;
beforeAll(async () => void (browser = await launch()));
afterAll(() => browser.close());

const LOOKS = [
  { viewport: WIDE, colorScheme: 'light' },
  { viewport: PHONE, colorScheme: 'dark' },
] as const;

describe('on a lively morning', () => {
  let site: Site;
  let story: string;
  beforeAll(async () => {
    const sample = await startSample(0);
    site = sample.site;
    story = `/issues/${sample.gated.id}`;
  });
  afterAll(() => site.close());

  test('a person logs in, comes to the page that they asked for, and logs out', async () => {
    const page = await browser.newPage();
    await page.goto(`${site.url}/runners`);
    await page.keyboard.type('wrong\n');
    expect(await page.getByRole('alert').innerText()).toContain('not this Worker');
    expect(await faultsOf(page)).toEqual([]);
    await page.getByLabel('Admin token').fill(site.adminToken);
    await page.keyboard.press('Enter');
    await page.waitForURL(`${site.url}/runners`);
    expect(await page.evaluate('document.cookie')).toBe('');

    await page.getByRole('button', { name: 'Log out' }).click();
    await page.waitForURL(`${site.url}/login`);
    await page.goto(site.url);
    expect(page.url()).toBe(`${site.url}/login`);
  });

  test('the overview says what needs a person, what landed and what it cost', async () => {
    const page = await visit(browser, site);
    const answers = (await page.locator('#answers').innerText()).replace(/\s+/g, ' ');
    expect(answers).toContain('Needs you 3 2 parked, 1 to decide Landed in 24 hours 5 3 merged, 2 to review');
    expect(answers).toContain('Running 3');
    // The night may lie on both sides of midnight.
    const [, today, yesterday] = /\$([\d.]+) of \$100\.00 \$([\d.]+) yesterday/.exec(answers)!;
    expect(Number(today) + Number(yesterday)).toBeCloseTo(21.17);
    expect(await page.locator('#needs .badge').allInnerTexts()).toEqual(['failed', 'blocked', 'needs approval']);
    expect(await page.locator('#burndown svg').getAttribute('aria-label')).toContain('5 finished');

    await page.getByRole('link', { name: 'frontend' }).click();
    await page.waitForURL(/scope=frontend/);
    expect(await page.locator('#needs .title').allInnerTexts()).toEqual(['Add a high-contrast theme']);
  });

  test('the backlog filters, explains, and finds an issue by name', async () => {
    const page = await visit(browser, site, '/backlog', { javaScriptEnabled: false });
    await page.getByRole('link', { name: 'headless' }).click();
    await page.getByLabel('State').selectOption('failed');
    await page.getByRole('button', { name: 'Filter' }).click();
    await page.waitForURL(/lane=headless.*state=failed/);
    expect(await page.locator('tbody tr').allInnerTexts()).toEqual([
      expect.stringMatching(/Flaky test.*Could not reproduce the failure.*P1, opened/s),
    ]);
    await page.getByLabel('Go to an issue').fill('acme/web#1');
    await page.keyboard.press('Enter');
    await page.waitForURL(site.url + story);
  });

  test('a story has its stages, its verdicts by commit, its goal records and its log', async () => {
    const page = await visit(browser, site, story);
    const { head } = await site.admin('story', { issue: 'acme/web#1' });
    const endings = await page.locator('#stages .badge').allInnerTexts();
    expect(endings).toEqual(['fix', 'done', 'reject', 'done', 'approve', 'approve', 'running']);
    expect(await page.locator('#verdicts').innerText()).toMatch(
      new RegExp(`${head!.slice(0, 7)}\\s+the current head\\s+approve review.*approve security-review`, 's'),
    );
    await page.getByText('Goal record').first().click();
    expect(await page.locator('#stages').innerText()).toContain('Resolve acme/web#1, with tests.');
    expect(await page.locator('#log pre').innerText()).toContain('PASS  24 tests');
    await page
      .getByRole('link', { name: /^Log of job/ })
      .first()
      .click();
    await page.getByRole('heading', { name: 'Log of investigate' }).waitFor();
  });

  test('the runners are listed with their load', async () => {
    const page = await visit(browser, site, '/runners');
    expect(await page.locator('article').allInnerTexts()).toEqual([
      expect.stringMatching(/build-1.*2 of 4 in use.*container/s),
      expect.stringMatching(/laptop.*1 of 2 in use.*macos/s),
    ]);
  });

  test.for(LOOKS)('every page is accessible and fits, in $colorScheme', async (look) => {
    const page = await visit(browser, site, '/', look);
    const complaints: string[] = [];
    page.on('pageerror', ({ message }) => complaints.push(message));
    page.on('console', (line) => line.text().includes('Content Security Policy') && complaints.push(line.text()));
    for (const path of ['/backlog', story, '/runners', '/issues/404', '/']) {
      await page.goto(site.url + path);
      expect(await faultsOf(page), path).toEqual([]);
    }
    await page
      .getByRole('button', { name: /^Retry/ })
      .first()
      .click();
    expect(await faultsOf(page)).toEqual([]);
    expect(complaints).toEqual([]);
  });
});

test('an empty Worker says what to do first', async () => {
  const site = await startSite();
  onTestFinished(() => site.close());
  const page = await visit(browser, site);
  for (const [path, text] of Object.entries({
    '/': 'sluice init',
    '/backlog': 'No issue',
    '/runners': 'token create',
  })) {
    await page.goto(site.url + path);
    expect(await page.locator('main').innerText()).toContain(text);
    expect(await faultsOf(page)).toEqual([]);
  }
});

test('10,000 issues in 40 scopes are paged, within 50 queries a page and with no call to the forge', async () => {
  const site = await startSite();
  onTestFinished(() => site.close());
  const scopes = {};
  for (let n = 0; n < 40; n++) {
    const repo = await site.github.createRepo({ files: {} });
    repo.seedIssues(250, (index) => ({ labels: n === 0 ? ['headless'] : index % 2 ? ['interactive'] : [] }));
    Object.assign(scopes, { [`team-${n}`]: { repos: [repo], every: '1d' } });
  }
  await site.configure(scopes);
  await site.admin('stop', { name: 'team-0' });
  await expect.poll(async () => (await site.admin('status', {})).scopes.some(({ busy }) => busy)).toBe(false);
  const page = await visit(browser, site, '/backlog?page=199');
  const asked = site.github.requests.length;

  await page.getByRole('link', { name: 'Next' }).click();
  await page.waitForURL(/page=200/);
  expect(await page.locator('td.place').last().innerText()).toBe('10,000');
  expect(await page.getByRole('link', { name: 'Next' }).count()).toBe(0);
  const queued = await site.issue('acme/repo-1#250');
  for (const path of ['/', '/?scope=team-1', '/backlog?page=5', `/issues/${queued.id}`, '/runners']) {
    const response = (await page.goto(site.url + path))!;
    expect(response.status()).toBe(200);
    expect(Number(response.headers()['test-queries']), path).toBeLessThan(50);
  }
  expect(site.github.requests.slice(asked)).toEqual([]);
});
