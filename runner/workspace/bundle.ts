// A bundle is the agent's own bytes, so only its pack reaches git, and under fsck.
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { Failure } from '../system/failure.ts';
import { git, GitError } from './git.ts';

export const BUNDLE_LIMIT = 256 * 2 ** 20;
export const TOO_LARGE = `The agent's commits are larger than ${BUNDLE_LIMIT / 2 ** 20} MB.`;
const HEADER_LIMIT = 2 ** 20;

/** What the agent left cannot be used. The fault is the attempt's, not the machine's. */
export class BadWork extends Failure {}

/** Adds the bundle's objects to the repository and returns the commit that it calls HEAD. */
export async function unbundle(gitDir: string, path: string): Promise<string> {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(() => null);
  try {
    const stats = await file?.stat();
    if (!file || !stats?.isFile()) throw new BadWork("The agent's bundle is missing or not a regular file.");
    if (stats.size > BUNDLE_LIMIT) throw new BadWork(TOO_LARGE);

    const { buffer } = await file.read({ buffer: Buffer.alloc(Math.min(stats.size, HEADER_LIMIT)), position: 0 });
    const end = buffer.indexOf('\n\n');
    const header = buffer.toString('latin1', 0, Math.max(end, 0));
    const head = /\n([0-9a-f]{40}|[0-9a-f]{64}) HEAD$/.exec(header)?.[1];
    if (!head || !/^# v[23] git bundle\n/.test(header)) throw new BadWork("The agent's bundle has no valid header.");

    const input = file.createReadStream({ start: end + 2, autoClose: false });
    await git(gitDir, ['index-pack', '--stdin', '--fix-thin', '--strict', `--max-input-size=${BUNDLE_LIMIT}`], {
      input,
    });
    const type = await git(gitDir, ['cat-file', '--batch-check=%(objecttype)'], { input: head });
    if (type !== 'commit') throw new BadWork("The agent's bundle holds no commit.");
    return head;
  } catch (error) {
    if (!(error instanceof GitError) || error.status !== 128 || /no space left/i.test(error.detail)) throw error;
    throw new BadWork(`Git refused the agent's commits: ${error.detail}`);
  } finally {
    await file?.close();
  }
}
