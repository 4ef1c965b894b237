// Fetches what a checkout needs beside its commits, so that the sandbox needs no credential to have it.
import type { Mirror } from './mirror.ts';
import { type Remote, RemoteError } from './remote.ts';
import { declaredSubmodules, pinnedCommit, type Submodule } from './submodules.ts';

const MOST_DEPTH = 5;

export interface Supplied {
  submodules: Submodule[];
  /** Why each submodule that is left empty could not be fetched. */
  missing: string[];
}

/** Gets the LFS objects and submodules of `commits`. The first of them is trusted to say where submodules are. */
export async function supply(
  mirror: Mirror,
  remote: Remote,
  commits: [string, ...string[]],
  depth = 0,
): Promise<Supplied> {
  const distinct = [...new Set(commits)];
  const [declared] = await Promise.all([
    depth < MOST_DEPTH ? declaredSubmodules(mirror.path, commits[0], remote.url) : [],
    ...distinct.map((commit) => mirror.fetchLfsObjects(remote, commit)),
  ]);

  const supplied: Supplied = { submodules: [], missing: [] };
  for (const { name, path, url } of declared) {
    const pinned = await Promise.all(distinct.map((commit) => pinnedCommit(mirror.path, commit, path)));
    const [first, ...others] = pinned.filter((sha) => sha !== null);
    if (!first) continue;
    const isOwnForge = new URL(url).origin === new URL(remote.url).origin;
    const [inner, from] = [mirror.ofSubmodule(url), { url, token: isOwnForge ? remote.token : null }];
    try {
      await inner.fetchCommits(from, [first, ...others]);
      const { submodules, missing } = await supply(inner, from, [first, ...others], depth + 1);
      supplied.submodules.push({ name, path, url, mirror: inner.path, submodules });
      supplied.missing.push(...missing);
    } catch (error) {
      // Many builds need only some of their submodules, and `setup` may have its own way to the others.
      if (!(error instanceof RemoteError)) throw error;
      supplied.missing.push(`The submodule ${path} is left empty: ${error.message}`);
    }
  }
  return supplied;
}
