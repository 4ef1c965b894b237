// The machine's own programs, confined by bubblewrap on Linux and by Seatbelt on macOS.
import { existsSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as linux from '@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js';
import { Failure } from '../system/failure.ts';
import { CERTIFICATES, environment, quote } from './environment.ts';
import { inbox } from './cleanup.ts';
import { withMktemp } from './mktemp.ts';
import { granted, isWithin, real, searchPath, findProgram } from './paths.ts';
import { connectRegistries } from './registries.ts';
import type { SandboxOptions } from './sandbox.ts';
import type { SandboxLauncher } from './session.ts';
import { SUPERVISOR } from './supervisor.ts';
import { managerVariables, toolchainPaths } from './toolchains.ts';

/** Where people and other programs keep private files and sockets. */
const PRIVATE = ['/home', '/root', '/Users', '/tmp', '/var/tmp', '/run', '/mnt', '/media', '/Volumes'];
const MAC_DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/tty', '/dev/dtracehelper'];
/** The system's proxy settings and its check of certificates, without which Go, pip and Rust programs have no HTTPS. */
const MAC_SERVICES = ['com.apple.SystemConfiguration.configd', 'com.apple.trustd.agent'];

interface View {
  hidden: string[];
  readable: string[];
  writable: string[];
}

export async function createLauncher(options: SandboxOptions): Promise<SandboxLauncher> {
  const { settings, folders, needs, stateDir, cleanupRecords } = options;
  const { env: registries, network } = await connectRegistries(options);
  const env = { ...registries, ...managerVariables(), ...environment(settings, folders, process.env) };
  const certificates = Object.entries(env).flatMap(([name, path]) => (CERTIFICATES.test(name) ? [path] : []));
  const hidden = real([...PRIVATE, homedir(), tmpdir(), stateDir]).filter((path) => path !== '/');
  const toolchains = toolchainPaths([process.execPath, 'bash', ...needs.programs]);
  const view: View = {
    hidden,
    readable: [
      ...toolchains.filter((path) => !hidden.includes(path)),
      ...[...certificates, ...granted(options), inbox(cleanupRecords)].flatMap((path) => [path, ...real([path])]),
    ],
    writable: [folders.repo, folders.home, folders.tmp],
  };
  const isMac = process.platform === 'darwin';
  // Claude Code and zsh ignore TMPDIR there, and Seatbelt cannot give a job a /tmp of its own.
  const temporary = isMac && { CLAUDE_CODE_TMPDIR: folders.tmp, TMPPREFIX: join(folders.tmp, 'zsh') };
  // A link on the way to a folder of programs may itself be hidden.
  const onPath = real(searchPath());
  const programs = isMac ? await withMktemp(onPath, join(inbox(cleanupRecords), 'bin'), folders.tmp) : onPath;
  return {
    command: await (isMac ? seatbelt : bubblewrap)(view, inbox(cleanupRecords)),
    launchEnv: { PATH: process.env.PATH },
    env: { ...env, ...temporary, PATH: programs.join(delimiter) },
    network,
    diagnose: (stderr) => hiddenPaths(stderr, view),
    explain,
  };
}

function profile({ hidden, readable, writable }: View): {
  command: string;
  needsNetworkRestriction: true;
  readConfig: { denyOnly: string[]; allowWithinDeny: string[] };
  writeConfig: { allowOnly: string[]; denyWithinAllow: string[] };
} {
  return {
    command: `exec ${[process.execPath, ...SUPERVISOR].map(quote).join(' ')}`,
    needsNetworkRestriction: true,
    readConfig: { denyOnly: hidden, allowWithinDeny: [...readable, ...writable] },
    writeConfig: { allowOnly: writable, denyWithinAllow: [] },
  };
}

async function bubblewrap(view: View, neutral: string): Promise<string[]> {
  if (process.platform !== 'linux') {
    throw new Failure('The host sandbox needs Linux or macOS. On Windows, run Sluice in WSL 2.');
  }
  if (!findProgram('bwrap')) {
    throw new Failure(
      'The host sandbox needs bubblewrap. Install it with `sudo apt-get install bubblewrap` ' +
        '(Fedora: `sudo dnf install bubblewrap`), or use --sandbox container.',
    );
  }
  // This program is what refuses unix sockets. Without it the runtime would carry on and allow them.
  const filter = `@anthropic-ai/sandbox-runtime/vendor/seccomp/${process.arch}/apply-seccomp`;
  const applyPath = fileURLToPath(import.meta.resolve(filter));
  if (!existsSync(applyPath)) {
    throw new Failure(`The host sandbox does not support ${process.arch}. Use --sandbox container.`);
  }
  const line = await from(neutral, () =>
    linux.wrapCommandWithSandboxLinux({
      ...profile({ ...view, readable: [...view.readable, applyPath] }),
      seccompConfig: { applyPath },
      // It would search that empty folder.
      ripgrepConfig: { command: 'true' },
    }),
  );
  // Databases and harnesses refuse to run as root, so root appears inside as nobody.
  const demote = process.getuid?.() === 0 ? ['unshare', '--map-user=65534', '--map-group=65534'] : [];
  return [...demote, '/bin/sh', '-c', `exec ${line}`];
}

async function seatbelt(view: View, neutral: string): Promise<string[]> {
  const runtime = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js');
  const line = from(neutral, () =>
    runtime.wrapCommandWithSandboxMacOS({
      ...profile({ ...view, writable: [...view.writable, ...MAC_DEVICES] }),
      allowLocalBinding: true,
      allowUnixSockets: view.writable,
      allowMachLookup: MAC_SERVICES,
      allowPty: true,
    }),
  );
  return ['/bin/sh', '-c', `exec ${line}`];
}

/**
 * The runtime guards names such as `.gitmodules` under the current folder, by mounting empty files over them. A job's
 * clone needs no such guard, since nothing runs in it unconfined, and the empty files would end up in commits.
 */
function from<T>(folder: string, wrap: () => T): T {
  const before = process.cwd();
  process.chdir(folder);
  try {
    return wrap();
  } finally {
    process.chdir(before);
  }
}

/** The kernel does not say what it hid, but a command that fails for it usually names the path. */
function hiddenPaths(stderr: string, { hidden, readable, writable }: View): string[] {
  const visible = real([...readable, ...writable]);
  return real(stderr.match(/\/[\w.@+/-]+/g) ?? [])
    .filter((path) => hidden.some((folder) => isWithin(path, folder)))
    .filter((path) => !visible.some((shown) => isWithin(path, shown) || isWithin(shown, path)))
    .map((path) => `The sandbox hides ${path}. Allow it with --allow-read ${path}`);
}

function explain(stderr: string): Failure {
  const remedy = /namespace|uid.map|not permitted|permission denied/i.test(stderr)
    ? 'It needs unprivileged user namespaces. On Ubuntu 24.04 and later, run ' +
      '`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, ' +
      '`sudo sysctl user.max_user_namespaces=15000`. Or use --sandbox container.'
    : 'Use --sandbox container if this machine cannot run it.';
  return new Failure(`The host sandbox did not start: ${stderr}\n${remedy}`);
}
