import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../src/protocol/duration.ts';
import { launch, logIn } from './browser.ts';
import type { Site } from './site.ts';
import { startSolo } from './solo.ts';

let browser: Browser;
beforeAll(async () => void (browser = await launch()));
afterAll(() => browser.close());

/** A page whose time passes only when told to, and which counts its fetches. */
async function watch(site: Site, path: string) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 300 } });
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(DAY);
  await page.addInitScript(`{
    const { fetch, setTimeout } = window;
    Object.assign(window, { fetches: 0, waiting: false });
    window.fetch = (...args) => (fetches++, (waiting = false), fetch(...args));
    window.setTimeout = (...args) => ((waiting = true), setTimeout(...args));
  }`);
  await logIn(page, site, path);
  return page;
}

/** Lets time pass, and resolves to the number of updates so far once the last is done. */
async function after(page: Page, ms: number) {
  await page.clock.fastForward(ms);
  await expect.poll(() => page.evaluate('waiting')).toBe(true);
  return page.evaluate('fetches');
}

const lines = (from: number, count: number) => Array.from({ length: count }, (_, n) => `Line ${from + n}\n`).join('');

test('the log grows in place, and follows its end only for a reader who is there', async () => {
  const { site, job, story } = await startSolo();
  await job.say(lines(0, 100));
  const page = await watch(site, story);
  const log = page.locator('#log pre');
  const isAtEnd = () => log.evaluate((pre) => pre.scrollHeight - pre.scrollTop - pre.clientHeight < 2);

  await job.say(`${lines(100, 100)}<b>\x1b[1mbold</b>\n`);
  await after(page, 10 * SECOND);
  expect(await isAtEnd()).toBe(true);
  await log.evaluate((pre) => pre.scrollTo(0, 50));
  await job.say('More\n');
  await after(page, 10 * SECOND);
  expect(await log.textContent()).toBe(`${lines(0, 200)}<b>bold</b>\nMore\n`);
  expect(await log.evaluate((pre) => pre.scrollTop)).toBe(50);
});

test('a log too long for one request is caught up with', async () => {
  const { site, job, story } = await startSolo();
  for (let n = 0; n < 510; n++) await job.say(lines(n, 1));
  const page = await watch(site, story);
  expect(await page.getByRole('link', { name: 'Read on' }).count()).toBe(1);
  await after(page, SECOND);
  expect(await page.locator('#log pre').textContent()).toBe(lines(0, 510));
  expect(await page.getByRole('link', { name: 'Read on' }).count()).toBe(0);
});

test('an update keeps focus, scroll and typed text', async () => {
  const { site, repo } = await startSolo();
  const page = await watch(site, '/backlog');
  await page.getByLabel('State').selectOption('done');
  await page.getByLabel('Repository').fill('acme/ha');
  await page.evaluate('scrollTo(0, 20)');
  await site.admin('stop', { name: 'core' });
  await after(page, 10 * SECOND);
  expect(await page.locator('#hindrances').count()).toBe(1);

  await repo.openIssue({ title: 'Another', labels: ['consult'] });
  await site.admin('resume', { name: 'core' });
  await site.settle();
  await after(page, 10 * SECOND);
  expect(await page.locator('tbody .title').allInnerTexts()).toEqual(['The first issue', 'Another']);
  expect(await page.evaluate('scrollY')).toBe(20);
  await page.keyboard.type('lf');
  expect(await page.getByLabel('Repository').inputValue()).toBe('acme/half');
  expect(await page.getByLabel('State').inputValue()).toBe('done');
});

test('updates wait for an open dialog, and leave its draft and open sections alone', async () => {
  const { site, job, story } = await startSolo();
  await job.end('blocked', 'Which database?');
  const page = await watch(site, story);
  await page.getByText('Goal record').click();
  await page.getByRole('button', { name: /^Retry/ }).click();
  await page.keyboard.type('Use Post');
  expect(await after(page, MINUTE)).toBe(0);
  await page.keyboard.press('Escape');
  expect(await after(page, MINUTE)).toBe(1);
  expect(await page.locator('textarea').inputValue()).toBe('Use Post');
  expect(await page.locator('details[open]').count()).toBe(1);
});

test('it asks every 10 seconds, once a minute when left alone, and never while hidden or paused', async () => {
  const { site } = await startSolo();
  const page = await watch(site, '/');
  const setHidden = (value: boolean) =>
    page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'))`);

  expect([await after(page, 9 * SECOND), await after(page, SECOND)]).toEqual([0, 1]);
  expect(await after(page, 11 * MINUTE)).toBe(2);
  expect([await after(page, 59 * SECOND), await after(page, SECOND)]).toEqual([2, 3]);
  await setHidden(true);
  expect(await after(page, 5 * MINUTE)).toBe(3);
  await setHidden(false);
  expect(await after(page, 0)).toBe(4);
  await page.getByRole('button', { name: 'Live' }).click();
  expect(await after(page, 5 * MINUTE)).toBe(4);
});

test('it shows when the Worker is out of reach, and asks for the token when the session ends', async () => {
  const { site } = await startSolo();
  const page = await watch(site, '/');
  await page.context().setOffline(true);
  await after(page, MINUTE);
  expect(await page.locator('#live').innerText()).toBe('Offline');
  await page.context().setOffline(false);
  await after(page, MINUTE);
  expect(await page.locator('#live').innerText()).toBe('Live');

  await site.setClock(8 * DAY);
  await page.clock.fastForward(MINUTE);
  await page.waitForURL(`${site.url}/login`);
});
