// The machine's own programs, confined by bubblewrap on Linux and by Seatbelt on macOS.
import { delimiter, join } from 'node:path';
import { Failure } from '../system/failure.ts';
import { familyOf } from '../system/processes.ts';
import { bubblewrap, SHORT_TMP } from './bubblewrap.ts';
import { inbox } from './cleanup.ts';
import { environment } from './environment.ts';
import type { SandboxLauncher } from './launcher.ts';
import { withMktemp } from './mktemp.ts';
import { real, searchPath } from './paths.ts';
import { connectRegistries } from './registries.ts';
import type { SandboxOptions } from './sandbox.ts';
import { linkToTmp } from './sockets.ts';
import { managerVariables } from './toolchains.ts';
import { hiddenPaths, type View, viewOf } from './view.ts';

type Confinement = Pick<SandboxLauncher, 'command' | 'env' | 'tmpLink' | 'findInit'>;

export async function createLauncher(options: SandboxOptions): Promise<SandboxLauncher> {
  const { env: registries, network } = await connectRegistries(options);
  const env = { ...registries, ...managerVariables(), ...environment(options.settings, options.folders, process.env) };
  const view = viewOf(options, env);
  // A link on the way to a folder of programs may itself be hidden.
  const path = real(searchPath());
  const confinement = process.platform === 'darwin' ? await onMac(view, path, options) : onLinux(view, path, options);
  return {
    ...confinement,
    launchEnv: { PATH: process.env.PATH },
    env: { ...env, ...confinement.env },
    network,
    diagnose: (stderr) => hiddenPaths(stderr, view),
    explain,
  };
}

function onLinux(view: View, path: string[], options: SandboxOptions): Confinement {
  return {
    command: bubblewrap(view, options),
    env: { PATH: path.join(delimiter), TMPDIR: SHORT_TMP },
    findInit: async (launched) => familyOf([launched]).find(({ parent }) => parent === launched.pid)?.pid,
  };
}

async function onMac(view: View, path: string[], { folders, cleanupRecords }: SandboxOptions): Promise<Confinement> {
  const { seatbelt } = await import('./seatbelt.ts');
  const tmpLink = linkToTmp(folders.tmp);
  const tmp = tmpLink ?? folders.tmp;
  const programs = await withMktemp(path, join(inbox(cleanupRecords), 'bin'), tmp);
  return {
    command: seatbelt(view, inbox(cleanupRecords)),
    // Claude Code and zsh ignore TMPDIR there, and Seatbelt cannot give a job a /tmp of its own.
    env: { PATH: programs.join(delimiter), TMPDIR: tmp, CLAUDE_CODE_TMPDIR: tmp, TMPPREFIX: join(tmp, 'zsh') },
    tmpLink,
  };
}

function explain(stderr: string): Failure {
  const remedy = /namespace|uid.map|not permitted|permission denied/i.test(stderr)
    ? 'It needs unprivileged user namespaces. On Ubuntu 24.04 and later, run ' +
      '`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, ' +
      '`sudo sysctl user.max_user_namespaces=15000`. Or use --sandbox container.'
    : 'Use --sandbox container if this machine cannot run it.';
  return new Failure(`The host sandbox did not start: ${stderr}\n${remedy}`);
}
