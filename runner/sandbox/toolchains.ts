// Toolchains installed in the user's home: what a job may read of them, which is never the credentials beside them.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isWithin, real, searchPath, findProgram } from './paths.ts';

/** What the programs in a `bin` or `shims` folder load from beside it. `etc` is left out: it can hold tokens. */
const BESIDE = [
  ['bin', 'lib', 'lib64', 'libexec', 'include', 'share', 'ssl', 'conda-meta', 'pyvenv.cfg'],
  ['versions', 'version', 'plugins', 'pyenv.d', 'rbenv.d', 'installs', 'tools'],
  ['Cellar', 'opt'],
].flat();

/** Often only a link on PATH. Other links are not followed: one may lead into a private project of the user's. */
const LANGUAGES = ['go', 'java', 'mvn', 'gradle', 'python3', 'ruby', 'node', 'npm', 'bun', 'deno', 'cargo'];

/** Go and the JDK need their whole folder, and keep nothing of the user's in it. */
const WHOLE_IF = ['pkg/tool', 'lib/jvm.cfg'];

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

/** The paths needed to run everything on PATH, and `programs` and the languages wherever their links lead. */
export function toolchainPaths(programs: string[]): string[] {
  const [home = homedir()] = real([homedir()]);
  const rustup = managerVariables().RUSTUP_HOME;
  const files = real([...programs, ...LANGUAGES].flatMap((program) => findProgram(program) ?? []));
  return real([
    ...real(searchPath()).flatMap((folder) => [folder, ...installation(folder, home)]),
    ...files.flatMap((file) => [file, ...installation(dirname(file), home)]),
    ...SHARED.map((path) => join(home, path)),
    ...(rustup ? [join(rustup, 'toolchains'), join(rustup, 'settings.toml')] : []),
  ]).filter((path) => !isWithin(home, path));
}

function installation(folder: string, home: string): string[] {
  const packages = /^.*?\/node_modules(?=\/|$)/.exec(folder);
  if (packages) return [packages[0]];
  const prefix = dirname(folder);
  if (!['bin', 'shims', 'condabin'].includes(basename(folder)) || prefix === home) return [];
  // `~/.local/share` is the data of all the user's applications, keyrings among them.
  if (prefix === join(home, '.local')) return [join(prefix, 'lib')];
  if (WHOLE_IF.some((sign) => existsSync(join(prefix, sign)))) return [prefix];
  return BESIDE.map((name) => join(prefix, name));
}
