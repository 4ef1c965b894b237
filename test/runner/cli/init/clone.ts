import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { newUser } from '../../../support/user.ts';

/** A user, for one test, whose folder has these files and, if it is given, this git origin. */
export function userIn(env: Record<string, string>, origin?: string, files: Record<string, string> = {}) {
  const user = newUser(env);
  onTestFinished(() => user.close());
  const git = (...args: string[]) =>
    execFileSync('git', args, { cwd: user.folder, env: { PATH: process.env.PATH, HOME: user.home } });
  git('init', '--quiet');
  if (origin) git('remote', 'add', 'origin', origin);
  for (const [path, text] of Object.entries(files)) writeFileSync(join(user.folder, path), text);
  return user;
}
