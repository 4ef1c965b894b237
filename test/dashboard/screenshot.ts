// Retakes docs/images/overview.png. After `npm run build`: node test/dashboard/screenshot.ts
import { join } from 'node:path';
import { launch, visit, WIDE } from './browser.ts';
import { startSample } from './sample.ts';

const { site } = await startSample();
try {
  await using browser = await launch();
  const page = await visit(browser, site);
  const scopes = await page.locator('#scopes').boundingBox();
  await page.setViewportSize({ ...WIDE, height: Math.floor(scopes!.y) });
  await page.screenshot({ path: join(import.meta.dirname, '../../docs/images/overview.png') });
} finally {
  await site.close();
}
