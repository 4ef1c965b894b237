import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The XDG folder on macOS too: its own has a space in the path, which breaks many builds in a workspace. */
export function stateDirOf(flag: string | undefined, env: NodeJS.ProcessEnv = process.env): string {
  return resolve(flag || env.SLUICE_STATE_DIR || join(env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'sluice'));
}
