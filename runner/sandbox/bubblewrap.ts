// The `host` sandbox on Linux: an empty root, with a mount for each thing that the job may see.
import { statSync, writeFileSync } from 'node:fs';
import { homedir, release } from 'node:os';
import { dirname, join } from 'node:path';
import { roomIn } from '../system/disk.ts';
import { Failure } from '../system/failure.ts';
import { inbox } from './cleanup.ts';
import { largestAllocation } from './limits/rules.ts';
import { findProgram, isWithin, linksOnTheWay, real } from './paths.ts';
import type { SandboxOptions } from './sandbox.ts';
import { seccompFilter } from './seccomp.ts';
import { isSocket, socketsIn } from './sockets.ts';
import { SUPERVISOR } from './supervisor.ts';
import { managerVariables } from './toolchains.ts';
import type { View } from './view.ts';

/** A second, short name for the job's temporary folder: the path of a unix socket may have only about 100 bytes. */
export const SHORT_TMP = '/tmp/sluice-job';

/** A network of its own also keeps the job from the machine's abstract sockets. */
const ISOLATION = ['--unshare-all', '--unshare-user', '--new-session', '--die-with-parent', '--cap-drop', 'ALL'];

/** More than a job can start between two looks of the watch. */
const SPARE_PROCESSES = 4096;

const HOME_OF_NOBODY = '/nonexistent';
const isRoot = (): boolean => process.getuid?.() === 0;

/** Arguments of `bwrap`. The last is the place in the sandbox. */
type Mount = [...string[], string];

export function bubblewrap(view: View, { folders, settings, cleanupRecords }: SandboxOptions): string[] {
  if (process.platform !== 'linux') {
    throw new Failure('The host sandbox needs Linux or macOS. On Windows, run Sluice in WSL 2.');
  }
  if (!findProgram('bwrap')) {
    throw new Failure(
      'The host sandbox needs bubblewrap. Install it with `sudo apt-get install bubblewrap` ' +
        '(Fedora: `sudo dnf install bubblewrap`), or use --sandbox container.',
    );
  }
  const filter = join(inbox(cleanupRecords), 'seccomp');
  writeFileSync(filter, seccompFilter(largestAllocation(roomIn(folders.repo))));
  return [
    ['/bin/sh', '-c', 'exec "$@" 3<"$0"', filter],
    // Databases and harnesses refuse to run as root, so root appears inside as nobody.
    isRoot() ? ['unshare', '--map-user=65534', '--map-group=65534'] : [],
    ['bwrap', ...ISOLATION, '--seccomp', '3', ...mountsOf(view, folders.tmp).flat(), '--remount-ro', '/', '--'],
    capProcesses(settings.processes),
    [process.execPath, ...SUPERVISOR],
  ].flat();
}

/** In the order of their depth, so that none covers what lies in it. */
function mountsOf(view: View, tmp: string): Mount[] {
  const readable = real(view.readable).filter((path) => !isSocket(path));
  const isReadable = (path: string): boolean => readable.some((folder) => isWithin(path, folder));
  const hidden = [...view.hidden, ...socketsIn(readable)].filter(isReadable);
  // Java ignores TMPDIR and HOME, and rustup writes beside its toolchains. What is written here vanishes with the sandbox.
  const homes = [...real([homedir(), managerVariables().RUSTUP_HOME ?? '']), ...(isRoot() ? [HOME_OF_NOBODY] : [])];
  const scratch = ['/tmp', ...['/var/tmp', ...homes].filter((path) => path !== '/' && !isReadable(path))];

  const [shown, covers] = [new Set(readable), new Set([...hidden, ...scratch])];
  /** Whether a mount further out shows it already. */
  function isShown(path: string): boolean {
    const outer = dirname(path);
    return outer !== path && !covers.has(outer) && (shown.has(outer) || isShown(outer));
  }
  const links = new Map([...view.readable, ...view.writable].flatMap(linksOnTheWay));
  const mounts: Mount[] = [
    ...readable.filter((path) => !isShown(path)).map((path): Mount => ['--ro-bind-try', path, path]),
    ...[...links].filter(([link]) => !isShown(link)).map(([link, target]): Mount => ['--symlink', target, link]),
    ...hidden.map((path): Mount => (isFolder(path) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path])),
    ...scratch.map((path): Mount => ['--tmpfs', path]),
    ...real(view.writable).map((path): Mount => ['--bind', path, path]),
    ['--bind', tmp, SHORT_TMP],
    ['--proc', '/proc'],
    ['--dev', '/dev'],
  ];
  const depth = (mount: Mount): number => (mount.at(-1) ?? '').split('/').filter(Boolean).length;
  return mounts.toSorted((one, other) => depth(one) - depth(other));
}

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/**
 * Holds a fork bomb until the watch sees it, so it lies above the limit. Before Linux 5.14 the kernel would count all
 * of the user's processes against it, and it never binds root.
 */
function capProcesses(limit: number): string[] {
  const countsPerSandbox = release().localeCompare('5.14', 'en', { numeric: true }) >= 0;
  return countsPerSandbox && findProgram('bash')
    ? ['bash', '-c', `ulimit -u ${limit + SPARE_PROCESSES} 2>&-; exec "$@"`, '-']
    : [];
}
