// Toolchains, wherever they are installed: what a job may read of them, which is never the credentials beside them.
import { existsSync, globSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isWithin, real, searchPath, findProgram } from './paths.ts';

/** What the programs in a `bin` or `shims` folder load from beside it. Most of `etc` is left out: it can hold tokens. */
const BESIDE = [
  ['bin', 'sbin', 'lib', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg', 'boot', 'conf/logging'],
  ['ssl/certs', 'ssl/cert.pem', 'ssl/cacert.pem', 'ssl/openssl.cnf'],
].flat();
/** Beside a version manager only. Elsewhere a folder of such a name is as likely to be the user's own. */
const MANAGED = ['versions', 'version', 'plugins', 'pyenv.d', 'rbenv.d', 'installs', 'tools'];
/** Within a toolchain's folder: a project's variables, .NET's private keys, and the variables of a conda environment. */
const PRIVATE = ['.env', 'corefx', '../conda-meta/state'];

/** What else an installation needs, by the entry that tells its kind. */
const MORE = {
  'conda-meta': '{conda-meta,compiler_compat,*-conda-*}',
  Cellar: '{Cellar,opt,Frameworks,etc/ca-certificates,etc/openssl*/{certs,cert.pem,openssl.cnf}}',
};

/** Often only a link on PATH. Other links are not followed: one may lead into a private project of the user's. */
const LANGUAGES = [
  ['go', 'java', 'mvn', 'gradle', 'python3', 'ruby', 'node', 'npm', 'yarn', 'pnpm', 'bun', 'deno', 'cargo'],
  ['cc', 'clang', 'cmake', 'dotnet', 'php', 'swift', 'zig', 'uv', 'conda', 'git'],
].flat();

/** Variables that name an installation, which need not be on PATH. */
const ROOTS = ['JAVA_HOME', 'GOROOT', 'CONDA_PREFIX'];

/** Go, the JDK, .NET and Yarn need their whole folder. */
const WHOLE_IF = ['pkg/tool', 'lib/jvm.cfg', 'host/fxr', 'bin/yarn.js'];

/** A project's `lib` is its source. But a toolchain may lie in a project, and version managers are clones themselves. */
const PROJECT_IF = ['.git', '.hg', '.env', 'package.json', 'pyproject.toml', 'Gemfile', 'go.mod', 'Cargo.toml'];
const TOOLCHAIN_IF = [
  [...WHOLE_IF, ...Object.keys(MORE), 'pyvenv.cfg', 'include/node', 'bin/flutter', 'asdf.sh', 'nvm.sh'],
  ['pyenv', 'rbenv', 'nodenv', 'goenv', 'jenv', 'phpenv', 'plenv', 'tfenv-exec'].map((name) => `libexec/${name}`),
].flat();

/** Where installers keep the programs that they link into `~/.local/bin`. */
const SHARED = ['mise/installs', 'pipx/venvs', 'uv/python', 'uv/tools'].map((path) => join('.local/share', path));

/** Version managers look for themselves under HOME, which in a job is another folder. */
const MANAGERS = {
  RUSTUP_HOME: '.rustup',
  PYENV_ROOT: '.pyenv',
  RBENV_ROOT: '.rbenv',
  VOLTA_HOME: '.volta',
  ASDF_DATA_DIR: '.asdf',
  MISE_DATA_DIR: '.local/share/mise',
};

export function managerVariables(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(MANAGERS)
      .map(([name, folder]): [string, string] => [name, process.env[name] ?? join(homedir(), folder)])
      .filter(([, root]) => existsSync(root)),
  );
}

const has = (folder: string, signs: string[]): boolean => signs.some((sign) => existsSync(join(folder, sign)));

const realHome = (): string => real([homedir()])[0] ?? homedir();

/** The paths needed to run everything on PATH, and the languages wherever their links lead. */
export function toolchainPaths(): string[] {
  const home = realHome();
  const rustup = managerVariables().RUSTUP_HOME;
  const roots = ROOTS.flatMap((name) => process.env[name] || []);
  const folders = [...searchPath(), ...roots.map((root) => join(root, 'bin'))].filter(holdsOnlyPrograms);
  const paths = [
    ...folders,
    ...real(folders).flatMap((folder) => installation(folder, home)),
    ...SHARED.map((path) => join(home, path)),
    ...(rustup ? [join(rustup, 'toolchains'), join(rustup, 'settings.toml')] : []),
  ];
  return [...besideHome(paths, home), ...programPaths([process.execPath, 'bash', ...LANGUAGES])];
}

/** The paths needed to run these programs, wherever their links lead. */
export function programPaths(programs: string[]): string[] {
  const home = realHome();
  const files = programs.flatMap((program) => findProgram(program) ?? []);
  const folders = new Set(real(files).map(dirname));
  return besideHome([...files, ...[...folders].flatMap((folder) => installation(folder, home))], home);
}

/** Those that exist, and would not show the whole home. */
const besideHome = (paths: string[], home: string): string[] =>
  [...new Set(paths)].filter((path) => real([path]).some((to) => !isWithin(home, to)));

function installation(folder: string, home: string): string[] {
  const packages = /^.*?\/node_modules(?=\/|$)/.exec(folder);
  if (packages) return [packages[0]];
  if (has(folder, WHOLE_IF)) return [folder];
  const prefix = dirname(folder);
  if (!['bin', 'shims', 'condabin'].includes(basename(folder)) || isWithin(home, prefix)) return [];
  if (inProject(prefix, home)) return [];
  // `~/.local/share` is the data of all the user's applications, keyrings among them.
  if (prefix === join(home, '.local')) return [join(prefix, 'lib')];
  if (has(prefix, WHOLE_IF)) return [prefix];
  const more = Object.entries(MORE).flatMap(([sign, names]) =>
    has(prefix, [sign]) ? globSync(names, { cwd: prefix }) : [],
  );
  const isManager = has(prefix, ['shims', 'bin/volta', 'bin/volta-shim', 'libexec/tfenv-exec']);
  return [...BESIDE, ...(isManager ? MANAGED : []), ...more].map((name) => join(prefix, name));
}

export const privateIn = (toolchains: string[]): string[] =>
  real(toolchains.flatMap((folder) => PRIVATE.map((name) => join(folder, name))));

/** Neither a project nor a folder such as /opt does, even if it is on PATH. */
const holdsOnlyPrograms = (folder: string): boolean =>
  has(folder, TOOLCHAIN_IF) || (!has(folder, PROJECT_IF) && real([folder]).every((path) => dirname(path) !== '/'));

/** The nearest folder that tells decides. A home does not tell, since many are a clone of their owner's dotfiles. */
function inProject(folder: string, home: string): boolean {
  if (isWithin(home, folder) || has(folder, TOOLCHAIN_IF)) return false;
  return has(folder, PROJECT_IF) || inProject(dirname(folder), home);
}
