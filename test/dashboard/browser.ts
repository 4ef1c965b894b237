import axe from 'axe-core';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { need } from '../support/needs.ts';
import type { Site } from './site.ts';

export const WIDE = { width: 1280, height: 900 };
export const PHONE = { width: 360, height: 740 };

export const launch = () =>
  chromium.launch({ executablePath: need('chromium'), args: ['--disable-gpu', '--disable-quic'] });

export async function logIn(page: Page, site: Site, path = '/') {
  await page.goto(site.url + path);
  await page.getByLabel('Admin token').fill(site.adminToken);
  await page.getByRole('button', { name: 'Log in' }).click();
  await page.waitForURL(site.url + path);
}

/** A logged-in page in a context of its own. */
export async function visit(browser: Browser, site: Site, path = '/', options: BrowserContextOptions = {}) {
  const page = await (await browser.newContext({ viewport: WIDE, ...options })).newPage();
  await logIn(page, site, path);
  return page;
}

/** What axe objects to, and whether the page is wider than its window. */
export async function faultsOf(page: Page): Promise<string[]> {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>('axe.run()');
  const overflows = await page.evaluate('document.documentElement.scrollWidth > innerWidth');
  return [
    ...violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`),
    ...(overflows ? ['It scrolls sideways.'] : []),
  ];
}
