import { execa } from 'execa';
import { formatRepoAddress } from '../../../src/protocol/address.ts';
import { addressesOf } from '../../../src/protocol/hosts.ts';

/** Each repository once, in its plainest spelling, which carries no credentials. */
export function distinctRepos(repos: string[]): string[] {
  const spellings = addressesOf(repos).map(formatRepoAddress);
  return [...Map.groupBy(spellings, (repo) => repo.toLowerCase()).values()].flatMap((same) => same.slice(0, 1));
}

/** The top of the current folder's working tree. */
export const gitRoot = async (): Promise<string> => (await execa('git', ['rev-parse', '--show-toplevel'])).stdout;

/** The repository that a folder's git origin names, if it is on a forge. */
export async function gitOrigin(folder = '.'): Promise<string | null> {
  const answer = await execa('git', ['remote', 'get-url', 'origin'], { cwd: folder }).catch(() => null);
  // Without a colon it is a path, however much it looks like owner/name.
  return answer?.stdout.includes(':') ? (distinctRepos([answer.stdout])[0] ?? null) : null;
}
