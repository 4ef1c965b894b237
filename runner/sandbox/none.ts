// No confinement: only the allow-listed environment, and processes that end with the job.
import { Failure } from '../system/failure.ts';
import { environment } from './environment.ts';
import type { SandboxLauncher } from './launcher.ts';
import type { SandboxOptions } from './sandbox.ts';
import { linkToTmp } from './sockets.ts';
import { SUPERVISOR } from './supervisor.ts';
import { managerVariables } from './toolchains.ts';

export async function createLauncher({ settings, folders }: SandboxOptions): Promise<SandboxLauncher> {
  const tmpLink = linkToTmp(folders.tmp);
  return {
    command: [process.execPath, ...SUPERVISOR],
    launchEnv: {},
    env: { ...managerVariables(), ...environment(settings, { ...folders, tmp: tmpLink ?? folders.tmp }, process.env) },
    tmpLink,
    explain: (stderr) => new Failure(`Could not start the job's supervisor: ${stderr}`),
  };
}
