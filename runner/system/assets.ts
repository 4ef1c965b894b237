// The package's own files, whether this code runs from its source or from a bundle in dist/.
import { readFileSync } from 'node:fs';
import { findPackageJSON } from 'node:module';
import { dirname, join } from 'node:path';

const manifest = findPackageJSON(import.meta.url);
if (manifest === undefined) throw new Error(`No package.json is above ${import.meta.dirname}.`);

export const PACKAGE_ROOT = dirname(manifest);
export const VERSION = (JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version;

export const SLUICE_BIN = join(PACKAGE_ROOT, 'bin/sluice.js');
export const JOB_BUNDLE = join(PACKAGE_ROOT, 'dist/job.js');
export const EMBEDDED_BUNDLE = join(PACKAGE_ROOT, 'dist/embedded.js');
export const WORKER_BUNDLE = join(PACKAGE_ROOT, 'dist/worker.js');
export const MIGRATIONS = join(PACKAGE_ROOT, 'migrations');
export const WRANGLER_CONFIG = join(PACKAGE_ROOT, 'wrangler.toml');
/** Beside the code, not in the shared temporary folder: whoever can write to it can run code as Sluice. */
export const COMPILE_CACHE = join(PACKAGE_ROOT, 'node_modules/.cache/sluice');
