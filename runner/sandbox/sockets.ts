// Unix sockets. A job needs a short path for its own, and must not reach the machine's.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { attempt } from '../system/attempt.ts';
import { isWithin, real } from './paths.ts';

const BOUND = '/proc/net/unix';

export const isSocket = (path: string): boolean => attempt(() => statSync(path).isSocket()) ?? false;

/** The machine's sockets in these folders, as of now. A read-only mount does not keep a job from connecting to one. */
export function socketsIn(folders: string[]): string[] {
  const table = existsSync(BOUND) ? readFileSync(BOUND, 'utf8') : '';
  const bound = real([...new Set(table.match(/(?<=\d )\/.*$/gm))]);
  return bound.filter((path) => folders.some((folder) => folder !== path && isWithin(path, folder))).filter(isSocket);
}

/**
 * A socket's path may have only about 100 bytes. Where nothing can be mounted, this link is the short name of a job's
 * temporary folder. A resumed job gets the same name. Undefined if /tmp cannot be written.
 */
export function linkToTmp(tmp: string): string | undefined {
  const link = `/tmp/sluice-${createHash('sha256').update(tmp).digest('hex').slice(0, 12)}`;
  return attempt(() => {
    rmSync(link, { force: true });
    symlinkSync(tmp, link);
    return link;
  });
}
