import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { faultsOf, launch, PHONE, visit } from './browser.ts';
import { startSolo } from './solo.ts';

let browser: Browser;
beforeAll(async () => void (browser = await launch()));
afterAll(() => browser.close());

const NO_SCRIPT = { javaScriptEnabled: false };

/** Presses a button, and resolves to the notice on the page that follows. */
async function press(page: Page, name: string) {
  await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name, exact: true }).click()]);
  return page.locator('body > .notice').innerText();
}

test.for([false, true])('retry passes on its guidance, with fresh %s, and needs no script', async (fresh) => {
  const { site, manual, job } = await startSolo();
  const goal = { harness: 'claude', session: 'thread', workspace: 'first' };
  await job.end('blocked', 'Which database?', 1, { goal });
  const page = await visit(browser, site, '/', NO_SCRIPT);
  await page.getByRole('button', { name: `Retry ${job.name}` }).click();
  await page.keyboard.type('Use Postgres.\nKeep the old table.');
  await page.getByLabel('Start fresh').setChecked(fresh);
  expect(await press(page, 'Retry')).toBe(`${job.name} will be tried again.`);

  const { brief, spec } = await manual.take();
  expect(brief.guidance).toBe('Use Postgres.\nKeep the old table.');
  expect(spec.resume).toEqual(fresh ? null : goal);
  await page.reload();
  expect(await page.locator('body > .notice').count()).toBe(0);
});

test("approve lets a stranger's issue run, by keyboard alone", async () => {
  const { site, repo, manual } = await startSolo({ settings: { select: 'all' } });
  const name = `${repo.fullName}#${await repo.openIssue({ title: 'A wish', as: site.github.stranger })}`;
  await site.admin('kick', { name: 'core' });
  await site.settle();
  await site.reaches(name, 'surfaced');
  const page = await visit(browser, site);
  await page.getByRole('link', { name: 'A wish' }).focus();
  // The row's button, then in its dialog the link to the issue, Back and Approve.
  for (const key of ['Tab', 'Enter', 'Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  expect(await page.getByRole('status').innerText()).toBe(`${name} is approved.`);
  expect((await manual.take()).name).toBe(name);
});

test('cancel ends a running job, and says so when it comes too late', async () => {
  const { site, manual, job, story } = await startSolo();
  const pages = [await visit(browser, site, story, NO_SCRIPT), await visit(browser, site, story, NO_SCRIPT)];
  const notices = [];
  for (const page of pages) {
    await page.getByRole('button', { name: `Cancel ${job.name}` }).click();
    notices.push(await press(page, 'Cancel the work'));
    expect(page.url()).toBe(site.url + story);
  }
  expect(notices).toEqual([`${job.name} is cancelled.`, `Nothing changed: ${job.name} has nothing to cancel now.`]);
  expect((await manual.beat()).cancelled).toHaveLength(1);
});

test('kick, stop and resume act on the scope', async () => {
  const { site, repo } = await startSolo();
  const scope = async () => (await site.admin('status', {})).scopes[0]!;
  const page = await visit(browser, site, '/', NO_SCRIPT);
  await repo.openIssue({ title: 'New', labels: ['consult'] });
  expect(await press(page, 'Kick core')).toBe('The scope core is being refreshed.');
  await expect.poll(async () => (await scope()).lanes.consult).toBe(1);

  await press(page, 'Stop core');
  expect((await scope()).stopped).toBe(true);
  expect(await page.locator('#hindrances').innerText()).toContain('Nothing starts until it is resumed');
  await press(page, 'Resume core');
  expect((await scope()).stopped).toBe(false);
});

test('a page on another port, to which the cookie is not foreign, cannot act', async () => {
  const { site } = await startSolo();
  const form = `<form method="post" action="${site.url}/actions">
    <input name="action" value="stop"><input name="target" value="core"><button>Go</button></form>`;
  const server = createServer((_, response) => response.setHeader('content-type', 'text/html').end(form));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const page = await visit(browser, site);
  await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  await page.getByRole('button').click();
  await page.getByText('sent from another site').waitFor();
  expect((await site.admin('status', {})).scopes[0]!.stopped).toBe(false);
});

test('hostile titles, reasons and logs stay text', async () => {
  const markup = `</title></textarea></pre>"'><img src=x onerror=alert(1)><script>alert(1)</script>`;
  const hostile = `${markup}\x1b[31m\u202e${'W'.repeat(120)}`;
  const { site, job, story } = await startSolo({ title: hostile });
  await job.say(hostile);
  await job.end('blocked', hostile);
  // The policy is a second defence, so the first is tested without it.
  const page = await visit(browser, site, '/', { bypassCSP: true, viewport: PHONE });
  for (const path of ['/', '/backlog', `/backlog?repo=${encodeURIComponent(markup)}`, story]) {
    await page.goto(site.url + path);
    expect(await page.locator('img[onerror], script:not([src])').count(), path).toBe(0);
    expect(await faultsOf(page), path).toEqual([]);
  }
  for (const part of ['h1', '#log pre']) expect(await page.locator(part).textContent()).toBe(markup + 'W'.repeat(120));
});
