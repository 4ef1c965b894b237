import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { writePrivately } from '../../system/files.ts';
import type { Paths } from './state.ts';

export const newAdminToken = (): string => randomBytes(32).toString('hex');

export const storedAdminToken = (paths: Paths): string =>
  existsSync(paths.adminToken) ? readFileSync(paths.adminToken, 'utf8').trim() : '';

/** The token that was given, else the last one used, else a new one. It is stored for commands that attach. */
export function settleAdminToken(paths: Paths, given: string | undefined): string {
  const stored = storedAdminToken(paths);
  const token = given?.trim() || stored || newAdminToken();
  if (token !== stored) writePrivately(paths.adminToken, `${token}\n`);
  return token;
}
