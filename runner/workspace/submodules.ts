// A repository's submodules. Their addresses are read from the base alone: an agent that could name one could have the
// runner's token fetch any repository that it opens.
import * as z from 'zod';
import { git, GitError, gitQuery, MODE, records } from './git.ts';

export const Submodule = z.object({
  name: z.string(),
  path: z.string(),
  url: z.string(),
  /** The folder of its own mirror. */
  mirror: z.string(),
  get submodules(): z.ZodArray<typeof Submodule> {
    return z.array(Submodule);
  },
});
export type Submodule = z.infer<typeof Submodule>;

type Declared = Pick<Submodule, 'name' | 'path' | 'url'>;

/** Where to fetch it over HTTP, or null if its address is of another kind. `parent` is the repository's own address. */
export function submoduleUrl(address: string, parent: string): string | null {
  if (/^\.\.?\//.test(address)) return new URL(address, `${parent}/`).href;
  if (/^https?:\/\//.test(address)) return URL.parse(address)?.href ?? null;
  const [, host, path] =
    /^(?:(?:ssh|git):\/\/(?:[^@/]+@)?|[^@/:]+@)([\w.-]+)(?::\d+(?=\/))?[:/]\/?(.+)$/.exec(address) ?? [];
  if (!host) return null;
  const { hostname, origin } = new URL(parent);
  return `${host === hostname ? origin : `https://${host}`}/${path}`;
}

/** Those that `git clone --recurse-submodules` would check out. */
export async function declaredSubmodules(gitDir: string, commit: string, parent: string): Promise<Declared[]> {
  const listing = await gitQuery(gitDir, ['config', '-z', '--blob', `${commit}:.gitmodules`, '--list']).catch(
    (error: unknown) => (error instanceof GitError ? null : Promise.reject(error)),
  );
  const settings = new Map(records(listing, '\0').map((entry) => entry.split('\n') as [string, string]));
  return [...settings].flatMap(([key, path]) => {
    const [, name] = /^submodule\.(.+)\.path$/.exec(key) ?? [];
    const url = submoduleUrl(settings.get(`submodule.${name}.url`) ?? '', parent);
    return name && url && settings.get(`submodule.${name}.update`) !== 'none' ? [{ name, path, url }] : [];
  });
}

/** The commit at which `commit` has the submodule, if it has it. */
export async function pinnedCommit(gitDir: string, commit: string, path: string): Promise<string | null> {
  const [mode, , sha = null] = (await git(gitDir, ['ls-tree', commit, '--', path])).split(/\s/);
  return mode === MODE.submodule ? sha : null;
}

export const everySubmodule = (submodules: Submodule[]): Submodule[] =>
  submodules.flatMap((submodule) => [submodule, ...everySubmodule(submodule.submodules)]);
