// Retakes docs/images/overview.png. After `npm run build`: node test/dashboard/screenshot.ts
import { join } from 'node:path';
import { launch, visit } from './browser.ts';
import { startSample } from './sample.ts';

const { site } = await startSample();
try {
  await using browser = await launch();
  const page = await visit(browser, site);
  await page.screenshot({ path: join(import.meta.dirname, '../../docs/images/overview.png'), fullPage: true });
} finally {
  await site.close();
}
