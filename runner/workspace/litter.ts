// What agents leave lying about, and nobody means to publish.
import { posix } from 'node:path';
import { type DiffEntry, git, MODE, pathsIn } from './git.ts';
import type { Range } from './history.ts';

const NAMES = {
  'local settings':
    /(?:^|\/)\.env(?:\.[\w.-]+)?(?<!\.(?:example|sample|template|dist|defaults|schema|test|ci|md|[cm]?[jt]s))$/,
  'installed packages':
    /(?:^|\/)(?:node_modules|\.venv|\.tox|[^/]+\.egg-info)\/|(?:^|\/)venv\/(?:(?:bin|lib|lib64|include)\b|pyvenv\.cfg$)/,
  'a cache': /(?:^|\/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.nyc_output)\/|(?:^|\/)\.eslintcache$|\.pyc$/,
  'a log': /(?:^|\/)(?:nohup\.out|npm-debug\.log|yarn-error\.log|hs_err_pid\d+\.log)$/,
  'a backup': /(?:^|\/)(?:\.DS_Store|Thumbs\.db|\..+\.sw[op])$|(?:~|\.orig|\.rej)$/,
};
const CORE_NAME = /(?:^|\/)core(?:(?:\.[\w-]+)*\.\d+)?$|\.core$/;
/** A script may be called `core` too, but is smaller. */
const LEAST_CORE_BYTES = 100_000;

export interface Litter {
  entry: DiffEntry;
  what: string;
  /** Where a link points. */
  target?: string;
}

export const describe = ({ entry, what }: Litter): string => `${entry.path} (${what})`;

const leavesRepository = (path: string, target: string): boolean =>
  posix.isAbsolute(target) || /^\.\.(?:\/|$)/.test(posix.join(posix.dirname(path), target));

async function judge(gitDir: string, entry: DiffEntry): Promise<Litter | null> {
  const { path, mode, id } = entry;
  const [what] = Object.entries(NAMES).find(([, pattern]) => pattern.test(path)) ?? [];
  if (what) return { entry, what };
  if (mode === MODE.link) {
    const target = await git(gitDir, ['cat-file', 'blob', id]);
    return leavesRepository(path, target) ? { entry, what: `a link to ${target}`, target } : null;
  }
  if (mode === MODE.submodule || !CORE_NAME.test(path)) return null;
  return Number(await git(gitDir, ['cat-file', '-s', id])) >= LEAST_CORE_BYTES ? { entry, what: 'a core dump' } : null;
}

/** The litter among `entries`. What the repository already tracks, and more of its kind beside that, is none. */
export async function findLitter(gitDir: string, entries: DiffEntry[], { start, base }: Range): Promise<Litter[]> {
  const found: Litter[] = [];
  for (const entry of entries.filter(({ mode }) => mode !== MODE.absent)) {
    const litter = await judge(gitDir, entry);
    if (litter) found.push(litter);
  }
  if (found.length === 0) return [];

  const tracked = new Set((await Promise.all([start, base].map((commit) => pathsIn(gitDir, commit)))).flat());
  // Many projects track an `.env.development`, and must still never get an `.env`.
  const kindAndPlace = (what: string, path: string): string =>
    `${what === 'local settings' ? posix.basename(path) : what} in ${path.split('/')[0]}`;
  const usual = new Set(
    Object.entries(NAMES).flatMap(([what, pattern]) =>
      [...tracked].filter((path) => pattern.test(path)).map((path) => kindAndPlace(what, path)),
    ),
  );
  return found.filter(({ entry, what, target }) => {
    // A tracked file that has become a link is not the file that was tracked.
    const isTracked = tracked.has(entry.path) && (!target || [MODE.link, MODE.absent].includes(entry.old.mode));
    return !isTracked && !usual.has(kindAndPlace(what, entry.path));
  });
}
