// A mirror's refs. They have one writer, so any lock that it meets was left by a process that was killed.
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { git, records } from './git.ts';

export class Refs {
  readonly #gitDir: string;
  readonly #inTurn = pLimit(1);

  constructor(gitDir: string) {
    this.#gitDir = gitDir;
  }

  /** The commit of each ref at or below `prefixes`. */
  async read(...prefixes: string[]): Promise<Map<string, string>> {
    const listing = await git(this.#gitDir, ['for-each-ref', '--format=%(refname) %(objectname)', ...prefixes]);
    return new Map(
      records(listing).map((line) => {
        const [ref = '', sha = ''] = line.split(' ');
        return [ref, sha];
      }),
    );
  }

  /** Null deletes a ref. */
  async write(changes: [ref: string, sha: string | null][]): Promise<void> {
    const input = changes.map(([ref, sha]) => (sha ? `update ${ref} ${sha}\n` : `delete ${ref}\n`)).join('');
    await this.exclusively(() => git(this.#gitDir, ['update-ref', '--stdin'], { input }));
  }

  exclusively<T>(action: () => Promise<T>): Promise<T> {
    return this.#inTurn(async () => {
      const loose = await readdir(join(this.#gitDir, 'refs'), { recursive: true });
      const locks = loose.filter((name) => name.endsWith('.lock')).map((name) => join('refs', name));
      const stale = [...locks, 'HEAD.lock', 'packed-refs.lock', 'packed-refs.new', 'gc.pid.lock'];
      await Promise.all(stale.map((name) => rm(join(this.#gitDir, name), { force: true })));
      return action();
    });
  }
}
