import * as z from 'zod';
import { clip } from './text.ts';
import { Sha } from './vocabulary.ts';

/** The commits that a writing stage left. */
export const Commits = z.object({
  head: Sha,
  /** `kept` commits are only in the runner's mirror. */
  fate: z.enum(['pushed', 'kept']),
  /** Protected paths that they touch. If any, they were kept. */
  protectedPaths: z.array(z.string()).overwrite((paths) => paths.slice(0, 50).map((path) => clip(path, 500))),
  /** The commit that the job began from. Null if no later job may build on them. */
  start: Sha.nullable().default(null),
  /** The newest commit of the base branch that they contain. */
  builtOn: Sha.nullable().default(null),
  /** The runner picks another name than it was given if someone else's branch has that one. */
  branch: z.string().max(300).nullable().default(null),
});
export type Commits = z.infer<typeof Commits>;

/** Whose name is on a job's commits. */
export const Author = z.object({ name: z.string(), email: z.string() });
export type Author = z.infer<typeof Author>;

export const SLUICE_AUTHOR: Author = { name: 'Sluice', email: 'sluice@localhost' };

/** `Name <address>`, as git writes it. */
export const AUTHOR_FORM = /^([^<>\n]*[^<>\s])\s*<([^<>\s]+)>$/;

/** `setting` is `commit_author`. Without it, the account's private address, by which its forge credits it. */
export function authorOf(
  setting: string | undefined,
  { login, origin, forge }: { login: string; origin: string; forge: string },
): Author {
  const [, name, email] = AUTHOR_FORM.exec(setting ?? '') ?? [];
  if (name && email) return { name, email };
  if (!login) return SLUICE_AUTHOR;
  return { name: login, email: `${login}@${forge === 'github' ? 'users.' : ''}noreply.${new URL(origin).hostname}` };
}
