// Makes new commits fit to publish: in Sluice's name, signed if asked, and closing no issue but their own.
import { CLOSING_KEYWORD } from '../../src/protocol/closing.ts';
import type { Author } from '../../src/protocol/commits.ts';
import { MINUTE } from '../../src/protocol/duration.ts';
import type { RunnerSettings } from '../system/settings.ts';
import { git, type GitOptions, identity, records } from './git.ts';
import { type Range, rewriteHistory } from './history.ts';

export interface Attribution {
  author: Author;
  /** Empty for none. */
  trailer: string;
  /** The one issue that commit messages may close. */
  issue: number | null;
  signing: Pick<RunnerSettings, 'sign' | 'signing_key'>;
}

const CLOSING = new RegExp(
  String.raw`\b((?:${CLOSING_KEYWORD}|reopen(?:s|ed)?)(?:\s*:)?\s*)((?:[\w.-]+/[\w.-]+)?[#!]\d+|GH-\d+|https?://\S+/(?:issues|pulls?)/\d+)`,
  'gi',
);
/** A last paragraph that git reads as trailers. */
const ENDS_IN_TRAILERS = /\n\n(?:[\w-]+: .*\n)+$/;

/** A forge acts on a keyword only if the reference comes straight after it. */
function disarm(message: string, issue: number | null): string {
  return message.replace(CLOSING, (whole, keyword: string, reference: string) =>
    reference === `#${issue}` ? whole : `${keyword.trimEnd()} issue ${reference}`,
  );
}

function withTrailer(message: string, trailer: string): string {
  const text = `${message.trimEnd()}\n`;
  if (!trailer || text.includes(`\n${trailer}\n`)) return text;
  return `${text}${ENDS_IN_TRAILERS.test(text) ? '' : '\n'}${trailer}\n`;
}

function signerOf({ sign, signing_key }: Attribution['signing']): GitOptions | null {
  if (!sign) return null;
  const config: GitOptions['config'] = [['gpg.format', sign === 'ssh' ? 'ssh' : 'openpgp']];
  if (signing_key) config.push(['user.signingkey', signing_key]);
  return { machine: true, config, timeoutMs: MINUTE };
}

/** Returns the new head. Trees stay as they are, so what was verified is what is published. */
export async function rewrite(
  gitDir: string,
  range: Range,
  { author, trailer, issue, signing }: Attribution,
): Promise<string> {
  // A forge verifies a signature against the committer, who must therefore be the key's owner.
  const committer = signing.sign ? await identity(gitDir) : author;
  return rewriteHistory(
    gitDir,
    range,
    (commit) => ({ ...commit, author, committer, message: withTrailer(disarm(commit.message, issue), trailer) }),
    signerOf(signing),
  );
}

/** Whether all that `tip` adds to `base` was made by `rewrite`. `template` is the trailer before it is filled in. */
export async function isOwnWork(
  gitDir: string,
  tip: string,
  base: string,
  author: Author,
  template: string,
): Promise<boolean> {
  const [start = ''] = template.split('{');
  const commits = records(await git(gitDir, ['log', '-z', '--format=%ae%n%B', tip, `^${base}`]), '\0');
  const isOwn = (commit: string): boolean => commit.startsWith(`${author.email}\n`) && commit.includes(`\n${start}`);
  return start !== '' && commits.length > 0 && commits.every(isOwn);
}
