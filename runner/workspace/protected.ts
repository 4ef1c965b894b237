// Paths whose change needs a person's approval.
import picomatch from 'picomatch';

/** What CI runs with its secrets, and what Sluice itself obeys. */
const DEFAULT_PROTECTED_PATHS = [
  '/.{github,gitea,forgejo}/{workflows,actions}',
  '/.gitlab-ci.yml',
  '/.gitlab/ci',
  '/.circleci',
  '/.buildkite',
  '/.woodpecker',
  '/.{woodpecker,drone,travis,cirrus,appveyor}.{yml,yaml}',
  '/.drone.{star,jsonnet}',
  '/{azure-pipelines,bitbucket-pipelines,appveyor,cloudbuild}.{yml,yaml}',
  '/Jenkinsfile',
  '/.sluice.toml',
  '/sluice.toml',
  '/.sluice',
];

/** The name that macOS or Windows would take `path` for. */
const folded = (path: string): string =>
  path
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .replaceAll('\\', '/')
    .replace(/(?<![. ])[. ]+(?=\/|$)/g, '')
    .toLowerCase();

const matcher = (globs: string[]): ((path: string) => boolean) =>
  picomatch(globs, { dot: true, nonegate: true, flags: 'is' });

/**
 * Tells whether a changed file is protected, by the defaults or by `extra`. As in .gitignore, a pattern covers all that
 * is below it, and matches at any depth unless it has a slash before its end.
 */
export function protectedBy(extra: readonly string[]): (path: string) => boolean {
  const globs = [...DEFAULT_PROTECTED_PATHS, ...extra].map((pattern) => {
    const bare = pattern.normalize('NFKC').replace(/\/+$/, '');
    return bare.includes('/') ? bare.replace(/^\.?\/+/, '') : `**/${bare || '*'}`;
  });
  const covers = matcher(globs.flatMap((glob) => [glob, `${glob}/**`]));
  // A link or submodule in place of a parent folder replaces all that is in it.
  const replaces = matcher(
    globs.flatMap((glob) => {
      const folders = glob.split('/').slice(0, -1);
      return folders
        .map((_, depth) => folders.slice(0, depth + 1).join('/'))
        .filter((parent) => /^[^*]+$/.test(parent));
    }),
  );
  return (path) => [path, folded(path)].some((name) => covers(name) || replaces(name));
}
