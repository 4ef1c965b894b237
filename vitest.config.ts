import { join } from 'node:path';
import { cloudflareTest, readD1Migrations } from '@cloudflare/vitest-plugin';
import { configDefaults, defineConfig, type Plugin } from 'vitest/config';
import { TEXT_SUFFIXES } from './scripts/bundles.js';

process.env.WRANGLER_SEND_METRICS = 'false';
process.env.CLOUDFLARE_CF_FETCH_ENABLED = 'false';
// A developer's own secrets stay out of the Worker under test.
process.env.CLOUDFLARE_LOAD_DEV_VARS_FROM_DOT_ENV = 'false';

const MINUTE = 60_000;
const CORES = 2;
const SEED_TESTS = 'test/simulation/seeds.slow.worker.test.ts';
/** What every sandbox must do. `npm test` runs these on the sandboxes that need no container engine. */
const SANDBOX_TESTS = 'test/runner/sandbox/{contract,confinement,limits}.test.ts';
const WORKER_TESTS = 'test/**/*.worker.test.ts';
const SLOW_WORKER_TESTS = 'test/**/*.slow.worker.test.ts';
/** Too long for CI. `npm run test:long` sets LONG. */
const LONG_WORKER_TESTS = 'test/**/*.long.worker.test.ts';
const PACKAGE_TESTS = 'test/package/*.test.ts';
/** Minutes long, so CI runs them apart from `npm test`. */
const SLOW_TESTS = 'test/**/*.slow.test.ts';
const exclude = [...configDefaults.exclude, 'test/vendors/**'];

const textImports: Plugin = {
  name: 'text-imports',
  enforce: 'pre',
  async resolveId(source, importer) {
    if (!TEXT_SUFFIXES.some((suffix) => source.endsWith(suffix))) return null;
    return this.resolve(`${source}?raw`, importer);
  },
};

/** `SEEDS=17` repeats one run of the simulation, and `SEEDS=1-1000` is a range. */
const [first = 1, last = first] = (process.env.SEEDS ?? '1-20').split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, at) => first + at);
const seedsByCore = Object.values(Object.groupBy(seeds, (_, at) => at % CORES));

const insideWorkerd = (SEEDS: number[] = []): Plugin =>
  cloudflareTest(async () => ({
    wrangler: { configPath: join(import.meta.dirname, 'wrangler.toml') },
    miniflare: {
      bindings: {
        MIGRATIONS: await readD1Migrations(join(import.meta.dirname, 'migrations')),
        SEEDS,
      },
    },
  }));

declare module 'vitest' {
  interface ProvidedContext {
    sandboxes: string[];
  }
}

const inNode = {
  css: true,
  globalSetup: 'scripts/test-setup.js',
  testTimeout: 2 * MINUTE,
  hookTimeout: 2 * MINUTE,
  expect: { poll: { timeout: MINUTE / 2 } },
};

export default defineConfig({
  test: {
    // Tests spend much of their time waiting for processes and timers.
    maxWorkers: CORES + 1,
    projects: [
      ...seedsByCore.map((share, core) => ({
        plugins: [textImports, insideWorkerd(share)],
        test: { name: `simulation-${core + 1}`, css: true, include: [SEED_TESTS], testTimeout: 5 * MINUTE },
      })),
      {
        plugins: [textImports, insideWorkerd()],
        test: {
          name: 'slow-worker',
          css: true,
          include: [process.env.LONG ? LONG_WORKER_TESTS : SLOW_WORKER_TESTS],
          exclude: [...exclude, SEED_TESTS],
          testTimeout: 15 * MINUTE,
        },
      },
      {
        plugins: [textImports, insideWorkerd()],
        test: {
          name: 'worker',
          // Otherwise vitest empties every style sheet.
          css: true,
          include: [WORKER_TESTS],
          exclude: [...exclude, SLOW_WORKER_TESTS, LONG_WORKER_TESTS],
          testTimeout: MINUTE,
          hookTimeout: MINUTE,
        },
      },
      {
        plugins: [textImports],
        test: {
          name: 'node',
          include: ['test/**/*.test.ts'],
          exclude: [...exclude, WORKER_TESTS, PACKAGE_TESTS, SLOW_TESTS],
          provide: { sandboxes: ['none', 'host'] },
          ...inNode,
        },
      },
      {
        plugins: [textImports],
        test: { name: 'slow-container', include: [SANDBOX_TESTS], provide: { sandboxes: ['container'] }, ...inNode },
      },
      {
        plugins: [textImports],
        test: { name: 'slow', include: [SLOW_TESTS], exclude, ...inNode, testTimeout: 15 * MINUTE },
      },
      {
        plugins: [textImports],
        test: { name: 'package', include: [PACKAGE_TESTS], testTimeout: 10 * MINUTE, hookTimeout: 10 * MINUTE },
      },
    ],
  },
});
