// Real Podman, with an image put together from this machine's own programs, so that no registry is needed.
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, globSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir, machine } from 'node:os';
import { dirname, join } from 'node:path';

import writeFileAtomic from 'write-file-atomic';
import { need } from './needs.ts';

const TOOLS = [
  'awk basename bash cat chmod cksum cp cut date dirname du env find git grep head id ln ls mkdir mktemp mv printenv readlink',
  'nice printf python3 rm sed seq setsid sh sleep sort tail tar tee touch tr true false uname wc xargs',
].flatMap((line) => line.split(' '));

// crun refuses hybrid cgroups, and Podman's own limits are above what a machine that is itself a container may grant.
const CONFIG = `[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
`;
const configFile = join(import.meta.dirname, '../../node_modules/.cache/sluice/containers.conf');

/** What Podman needs in the environment of a process that has a scratch home. */
export const PODMAN_ENV: Record<string, string> = {
  CONTAINERS_CONF: configFile,
  XDG_DATA_HOME: process.env.XDG_DATA_HOME ?? join(homedir(), '.local/share'),
  ...(process.env.XDG_RUNTIME_DIR && { XDG_RUNTIME_DIR: process.env.XDG_RUNTIME_DIR }),
};

/** Where Debian puts the server's programs. The image has them at the same place. */
export function postgresBin(): string {
  return dirname(need('initdb', 'postgresql', globSync('/usr/lib/postgresql/*/bin').at(-1) ?? '/usr/lib/postgresql'));
}

export function podman(...args: string[]): string {
  mkdirSync(dirname(configFile), { recursive: true });
  writeFileAtomic.sync(configFile, CONFIG, { fsync: false });
  return execFileSync(need('podman', 'podman runc catatonit'), args, {
    encoding: 'utf8',
    env: { ...process.env, ...PODMAN_ENV },
  }).trim();
}

/** The containers, running or not, of the job with this name, or of every job. */
export function containers(job?: string): string[] {
  const label = job === undefined ? 'sluice.job' : `sluice.job=${job}`;
  return podman('ps', '--all', '--format={{.Names}}', `--filter=label=${label}`).split('\n').filter(Boolean);
}

/**
 * The name of an image with Node, npm, git, Python, a shell and PostgreSQL, built on first use. The vendors' harnesses run in
 * it once their `node_modules` is given with `--allow-read`.
 */
export function testImage(): string {
  const node = realpathSync(process.execPath);
  const npm = join(dirname(node), '../lib/node_modules/npm');
  const programs = [
    [node, '/bin/sh', '/bin/bash'],
    // Parts of the C library that the harnesses link to.
    ['librt.so.1', 'libutil.so.1', 'libdl.so.2', 'libpthread.so.0'].map(
      (name) => `/lib/${machine()}-linux-gnu/${name}`,
    ),
    TOOLS.map((name) => `/usr/bin/${name}`),
    ['initdb', 'postgres', 'pg_isready', 'psql'].map((name) => join(postgresBin(), name)),
    ['plpgsql.so', 'dict_snowball.so'].map((name) => join(postgresBin(), '../lib', name)),
  ].flat();
  const data = [
    npm,
    ...globSync('/usr/lib/python3.*/**/*.{py,so}'),
    '/usr/share/git-core',
    '/usr/share/postgresql',
    '/usr/share/zoneinfo/UTC',
  ];
  const path = [dirname(node), join(import.meta.dirname, '../vendors/node_modules/.bin'), '/usr/bin', '/bin'].join(':');

  const recipe = JSON.stringify([process.version, programs, data, path]);
  const image = `localhost/sluice-test:${createHash('sha256').update(recipe).digest('hex').slice(0, 12)}`;
  if (podman('images', '--quiet', image)) return image;

  const libraries = spawnSync('ldd', programs, { encoding: 'utf8' }).stdout.match(/\/\S+(?= \(0x)/g) ?? [];
  const files = [...new Set([...programs, ...data, ...libraries].map((file) => join(file)))].filter(existsSync);
  const script = `set -eo pipefail
    root=$(mktemp -d) && trap 'rm -rf "$root"' EXIT && chmod 755 "$root"
    cp --parents --recursive --dereference "$@" "$root"
    mkdir -p "$root"/{etc,tmp,var/tmp}
    ln -s "$NPM/bin/npm-cli.js" "$root/usr/bin/npm"
    for name in upload-pack receive-pack; do ln -s git "$root/usr/bin/git-$name"; done
    chmod -R a+rX "$root" && chmod 1777 "$root/tmp"
    tar -C "$root" -c . | podman import --quiet --change "ENV PATH=$IMAGE_PATH" - "$IMAGE"`;
  execFileSync('bash', ['-c', script, 'build', ...files], {
    env: { ...process.env, ...PODMAN_ENV, NPM: npm, IMAGE: image, IMAGE_PATH: path },
  });
  return image;
}
