// Makes a job's new commits again, with changes. The same changes give the same commits, unless they are signed.
import type { Author } from '../../src/protocol/commits.ts';
import { BadWork } from './bundle.ts';
import { git, type GitOptions, records } from './git.ts';

const COMMIT_LIMIT = 1000;

export interface Range {
  head: string;
  /** The commit that was checked out. */
  start: string;
  /** The base's tip, as the job knew it. */
  base: string;
}

/** The revisions that select the commits which the forge does not have. */
export const newCommits = ({ head, start, base }: Range): string[] => [head, `^${start}`, `^${base}`];

export interface Commit {
  sha: string;
  tree: string;
  message: string;
  author: Author;
  committer: Author;
}

/** Returns the new head. A commit that `edit` leaves with no change of its own is dropped. `signer` has git sign each. */
export async function rewriteHistory(
  gitDir: string,
  range: Range,
  edit: (commit: Commit) => Commit | Promise<Commit>,
  signer: GitOptions | null = null,
): Promise<string> {
  const format = '--format=%H%n%T%n%P%n%an%n%ae%n%ad%n%cn%n%ce%n%cd%n%B';
  const log = await git(gitDir, ['log', '-z', '--reverse', '--topo-order', '--date=raw', format, ...newCommits(range)]);
  const entries = records(log, '\0');
  if (entries.length > COMMIT_LIMIT) throw new BadWork(`The agent made more than ${COMMIT_LIMIT} commits.`);

  const replaced = new Map<string, string>();
  for (const entry of entries) {
    const lines = entry.split('\n');
    const [sha = '', tree = '', parentList = ''] = lines;
    const person = (at: number): Author => ({ name: lines[at] || 'Sluice', email: lines[at + 1] ?? '' });
    const edited = await edit({
      sha,
      tree,
      author: person(3),
      committer: person(6),
      message: lines.slice(9).join('\n'),
    });
    const parents = records(parentList, ' ').map((parent) => replaced.get(parent) ?? parent);

    const [only] = parents.length === 1 ? parents : [];
    if (only && edited.tree !== tree && edited.tree === (await git(gitDir, ['rev-parse', `${only}^{tree}`]))) {
      replaced.set(sha, only);
      continue;
    }
    const env = {
      ...personEnv('AUTHOR', edited.author, lines[5]),
      ...personEnv('COMMITTER', edited.committer, lines[8]),
    };
    const args = [
      'commit-tree',
      ...(signer ? ['-S'] : []),
      ...parents.flatMap((parent) => ['-p', parent]),
      edited.tree,
    ];
    replaced.set(sha, await git(gitDir, args, { ...signer, env, input: edited.message }));
  }
  return replaced.get(range.head) ?? range.head;
}

export function personEnv(
  role: 'AUTHOR' | 'COMMITTER',
  { name, email }: Author,
  date?: string,
): Record<string, string> {
  return {
    [`GIT_${role}_NAME`]: name,
    [`GIT_${role}_EMAIL`]: email,
    ...(date && { [`GIT_${role}_DATE`]: `@${date}` }),
  };
}
