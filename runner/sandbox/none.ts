// No confinement: only the allow-listed environment, and processes that end with the job.
import { Failure } from '../system/failure.ts';
import { environment } from './environment.ts';
import type { SandboxOptions } from './sandbox.ts';
import type { SandboxLauncher } from './session.ts';
import { SUPERVISOR } from './supervisor.ts';
import { managerVariables } from './toolchains.ts';

export async function createLauncher({ settings, folders }: SandboxOptions): Promise<SandboxLauncher> {
  return {
    command: [process.execPath, ...SUPERVISOR],
    launchEnv: {},
    env: { ...managerVariables(), ...environment(settings, folders, process.env) },
    explain: (stderr) => new Failure(`Could not start the job's supervisor: ${stderr}`),
  };
}
