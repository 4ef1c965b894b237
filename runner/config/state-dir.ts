import { resolve } from 'node:path';
import envPaths from 'env-paths';

/** `--state-dir`, else SLUICE_STATE_DIR, else the platform's. */
export function stateDirOf(flag: string | undefined, env: NodeJS.ProcessEnv = process.env): string {
  const paths = envPaths('sluice', { suffix: '' });
  // On Linux, env-paths calls the XDG state folder `log`.
  return resolve(flag || env.SLUICE_STATE_DIR || (process.platform === 'linux' ? paths.log : paths.data));
}
