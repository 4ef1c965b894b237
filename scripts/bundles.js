// Builds dist/. Other processes may run it or build it meanwhile, so files only ever appear whole, by rename.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const root = dirname(import.meta.dirname);
const dist = join(root, 'dist');

/** Imports of these files give their text. wrangler.toml and text-imports.d.ts say the same. */
export const TEXT_SUFFIXES = ['.md', '.css', '.client.js'];

const BUILD_INPUTS = ['package.json', 'package-lock.json', 'tsconfig.base.json', 'scripts/bundles.js'];
/** File times come from a coarser clock than `Date.now()`. */
const CLOCK_SLACK_MS = 50;
/** How long a process that started from an earlier build can still load that build's chunks. */
const CHUNK_LIFE_MS = 7 * 24 * 60 * 60 * 1000;

/** @typedef {{ name: string, entry: string, sources: string[], options: import('esbuild').BuildOptions }} Bundle */

/** @type {(name: string, folder?: string) => Bundle} */
const nodeBundle = (name, folder = name) => ({
  name,
  entry: `runner/${folder}/main.ts`,
  sources: ['runner', 'src/protocol'],
  options: {
    platform: 'node',
    target: 'node22.19',
    splitting: true,
    // A UMD build hides its own requires from the bundler.
    mainFields: ['module', 'main'],
    chunkNames: `${name}/[name]-[hash]`,
    external: ['miniflare', 'wrangler', '@anthropic-ai/sandbox-runtime'],
    // Bundled CommonJS packages expect `require` and `__filename`.
    define: { __filename: 'import.meta.filename' },
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  },
});

/** @type {Bundle[]} */
const BUNDLES = [
  {
    name: 'worker',
    entry: 'src/index.ts',
    sources: ['src'],
    options: { target: 'es2024', conditions: ['workerd', 'worker', 'browser'], external: ['cloudflare:*'] },
  },
  nodeBundle('embedded', 'cli/embedded'),
  nodeBundle('job'),
  nodeBundle('cli'),
];

/** Does nothing if the bundle is newer than its sources. @param {Bundle} bundle */
async function build({ name, entry, sources, options }) {
  const output = join(dist, `${name}.js`);
  const builtAt = statSync(output, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if ([...sources, ...BUILD_INPUTS].every((path) => lastChange(join(root, path)) < builtAt)) return;

  // The output bears the time at which the build began, so that an edit made during the build leaves it stale.
  const startedAt = new Date(Date.now() - CLOCK_SLACK_MS);
  const esbuild = await import('esbuild');
  const { outputFiles } = await esbuild.build({
    ...options,
    absWorkingDir: root,
    entryPoints: { [name]: entry },
    outdir: dist,
    bundle: true,
    format: 'esm',
    minifySyntax: true,
    loader: Object.fromEntries(TEXT_SUFFIXES.map((suffix) => [suffix, 'text'])),
    logLevel: 'silent',
    write: false,
  });
  const entryLast = outputFiles.toSorted((a, b) => Number(a.path === output) - Number(b.path === output));
  for (const file of entryLast) publish(file, startedAt);
  if (options.splitting) removeOldChunks(join(dist, name));
}

/** A folder's own time covers the files that were deleted from it. @type {(path: string) => number} */
function lastChange(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.ctimeMs ?? 0;
  return Math.max(stats.ctimeMs, ...readdirSync(path).map((name) => lastChange(join(path, name))));
}

/** @type {(file: import('esbuild').OutputFile, time: Date) => void} */
function publish({ path, contents }, time) {
  const draft = join(dirname(path), `.${basename(path)}.${randomUUID()}`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(draft, contents);
  utimesSync(draft, time, time);
  renameSync(draft, path);
}

/** @param {string} folder */
function removeOldChunks(folder) {
  mkdirSync(folder, { recursive: true });
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    if (lastChange(path) < Date.now() - CHUNK_LIFE_MS) rmSync(path, { force: true });
  }
}

/** Builds every bundle that can be built. @returns {Promise<string[]>} a message for each that cannot. */
export async function buildAll() {
  const failures = await Promise.all(
    BUNDLES.map((bundle) =>
      build(bundle).then(
        () => [],
        (/** @type {Error} */ error) => [`Could not build dist/${bundle.name}.js. ${error.message}`],
      ),
    ),
  );
  return failures.flat();
}
