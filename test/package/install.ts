// Installs this working tree as a user would, far from the checkout.
import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { PACKAGE_ROOT } from '../../runner/system/assets.ts';

/** npm keeps the machine's own settings, such as its registry, but not what `npm run` says about this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package_|lifecycle_|config_(local_)?prefix)/.test(name)),
);
const npm = (cwd, ...args) => execa('npm', [...args, '--no-audit', '--no-fund'], { cwd, env, extendEnv: false });

/** A new repository in `folder` with the working tree's files, committed or not. */
async function snapshot(folder) {
  const source = join(folder, 'source');
  const { stdout } = await execa({ cwd: PACKAGE_ROOT })`git ls-files -z --cached --others --exclude-standard`;
  for (const file of stdout.split('\0').filter((name) => name && existsSync(join(PACKAGE_ROOT, name)))) {
    cpSync(join(PACKAGE_ROOT, file), join(source, file));
  }
  const git = execa({ cwd: source, env: { PATH: process.env.PATH, HOME: folder }, extendEnv: false });
  await git`git init --quiet`;
  await git`git add --all`;
  await git`git -c user.name=Sluice -c user.email=sluice@localhost commit --quiet --message Snapshot`;
  return source;
}

async function installGlobally(folder, ...args) {
  const prefix = join(folder, 'prefix');
  mkdirSync(prefix);
  await npm(folder, 'install', '--global', '--prefix', prefix, ...args);
  return { sluice: join(prefix, 'bin/sluice'), root: join(prefix, 'lib/node_modules/sluice') };
}

async function pack(folder) {
  const source = await snapshot(folder);
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(source, 'node_modules'));
  const { stdout } = await npm(source, 'pack', '--pack-destination', folder);
  return join(folder, stdout.split('\n').at(-1));
}

/** Each of these works in the empty `folder`, and gives the `sluice` command and the package's folder. */
export async function installFromTarball(folder) {
  return installGlobally(folder, await pack(folder));
}

/** Into the folder itself, because npm ignores `--omit` in a global install. */
export async function installWithoutOptional(folder) {
  await npm(folder, 'install', '--prefix', folder, '--omit=optional', await pack(folder));
  return { sluice: join(folder, 'node_modules/.bin/sluice'), root: join(folder, 'node_modules/sluice') };
}

export async function installFromGit(folder) {
  return installGlobally(folder, '--install-links', `git+${pathToFileURL(await snapshot(folder))}`);
}
