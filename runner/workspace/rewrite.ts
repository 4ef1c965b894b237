// Makes new commits fit to publish: signed if asked, and closing no issue but their own.
import { MINUTE } from '../../src/protocol/duration.ts';
import type { RunnerSettings } from '../system/settings.ts';
import { BadWork } from './bundle.ts';
import { git, identity, records, type GitOptions } from './git.ts';
import { newCommits, type Range } from './inspect.ts';

export type Signing = Pick<RunnerSettings, 'sign' | 'signing_key'>;

const COMMIT_LIMIT = 1000;
const CLOSING =
  /\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?)(?:\s*:)?\s*)((?:[\w.-]+\/[\w.-]+)?[#!]\d+|GH-\d+|https?:\/\/\S+\/(?:issues|pulls?)\/\d+)/gi;

/** A forge acts on a keyword only if the reference comes straight after it. */
function disarm(message: string, issue: number | null): string {
  return message.replace(CLOSING, (whole, keyword: string, reference: string) =>
    reference === `#${issue}` ? whole : `${keyword.trimEnd()} issue ${reference}`,
  );
}

async function signer(gitDir: string, { sign, signing_key }: Signing): Promise<GitOptions> {
  const { name, email } = await identity(gitDir);
  const config: GitOptions['config'] = [['gpg.format', sign === 'ssh' ? 'ssh' : 'openpgp']];
  if (signing_key) config.push(['user.signingkey', signing_key]);
  // A forge verifies the signature against the committer, who must therefore be the key's owner.
  return { machine: true, config, env: { GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email }, timeoutMs: MINUTE };
}

/** Returns the new head. Trees and authors stay, and a commit that needs no change keeps its id. */
export async function rewrite(gitDir: string, range: Range, issue: number | null, signing: Signing): Promise<string> {
  const format = '--format=%H%n%T%n%P%n%an%n%ae%n%ad%n%cn%n%ce%n%cd%n%B';
  const log = await git(gitDir, ['log', '-z', '--reverse', '--topo-order', '--date=raw', format, ...newCommits(range)]);
  const commits = records(log, '\0');
  if (commits.length > COMMIT_LIMIT) throw new BadWork(`The agent made more than ${COMMIT_LIMIT} commits.`);

  const signed = signing.sign ? await signer(gitDir, signing) : null;
  const replaced = new Map<string, string>();
  for (const commit of commits) {
    const lines = commit.split('\n');
    const [sha = '', tree = '', parentList = ''] = lines;
    const parents = records(parentList, ' ');
    const original = lines.slice(9).join('\n');
    const message = disarm(original, issue);
    if (!signed && message === original && !parents.some((parent) => replaced.has(parent))) continue;

    const env = { ...person('AUTHOR', lines.slice(3)), ...person('COMMITTER', lines.slice(6)), ...signed?.env };
    const links = parents.flatMap((parent) => ['-p', replaced.get(parent) ?? parent]);
    const args = ['commit-tree', ...(signed ? ['-S'] : []), ...links, tree];
    replaced.set(sha, await git(gitDir, args, { ...signed, env, input: message }));
  }
  return replaced.get(range.head) ?? range.head;
}

function person(role: 'AUTHOR' | 'COMMITTER', [name, email = '', date]: string[]): Record<string, string> {
  return { [`GIT_${role}_NAME`]: name || 'Sluice', [`GIT_${role}_EMAIL`]: email, [`GIT_${role}_DATE`]: `@${date}` };
}
