// Git's calls to a forge. None of them writes a local ref, so none takes a lock.
import { MINUTE } from '../../src/protocol/duration.ts';
import { Failure } from '../system/failure.ts';
import { redact } from '../system/redact.ts';
import { GitError, gitStream, records, type GitOptions } from './git.ts';
import { lfsStorage } from './lfs.ts';

export interface Remote {
  url: string;
  /** Null to use the machine's own git credentials. */
  token: string | null;
}

export class RemoteError extends Failure {
  /** The forge said no, and will again until a person changes something. Otherwise it is an outage. */
  readonly refused: boolean;

  constructor(message: string, refused: boolean) {
    super(message);
    this.refused = refused;
  }

  /** The forge let the runner in, and refused the commits themselves. */
  get rejectsCommits(): boolean {
    return this.refused && /\[remote rejected\]|HTTP 413|error: 413/.test(this.message);
  }

  /** GitHub says this to a token without that permission, also if the branch merely lacks the base's newest workflows. */
  get needsWorkflowsPermission(): boolean {
    return /refusing to allow .* to create or update workflow/.test(this.message);
  }
}

const REFUSAL =
  /\[remote rejected\]|error: (30\d|40[0-5]|41[03]|422|451)|HTTP 413|authentication failed|could not read (username|password)|permission denied|repository.* not found|does not appear to be a git repository|is not a git command|object does not exist|batch response: .*(?:authentication|authorization|credentials|not found|quota|budget|disabled)/i;
const OUTAGE =
  /internal server error|rate limit|unpacker error|failed to (lock|update ref)|cannot lock ref.*(already exists|but expected|File exists)/i;

function access(gitDir: string, { url, token }: Remote): NonNullable<GitOptions['config']> {
  const always: [string, string][] = [
    ['http.lowSpeedLimit', '1'],
    ['http.lowSpeedTime', '120'],
    // Otherwise a repository's .lfsconfig could send the runner elsewhere.
    ['lfs.url', `${url.replace(/(?:\.git)?$/, '.git')}/info/lfs`],
    ['lfs.storage', lfsStorage(gitDir)],
    ['lfs.locksverify', 'false'],
  ];
  if (token === null) return always;
  return [
    ...always,
    ['credential.helper', ''],
    // Git would send the header on to wherever a redirect points.
    [`http.${url}.followRedirects`, 'false'],
    [`http.${url}.extraHeader`, ''],
    [`http.${url}.extraHeader`, `Authorization: Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`],
  ];
}

async function call(
  gitDir: string,
  remote: Remote,
  command: string[],
  refs: string[],
  limits: Pick<GitOptions, 'timeoutMs' | 'input'>,
): Promise<string> {
  const options = { machine: true, config: access(gitDir, remote), ...limits };
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of gitStream(gitDir, [...command, '--', remote.url, ...refs], options)) chunks.push(chunk);
    return Buffer.concat(chunks).toString();
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    const refused = REFUSAL.test(error.detail) && !OUTAGE.test(error.detail);
    const message = `${remote.url} ${refused ? 'refused' : 'did not complete'} git ${command[0]}: ${error.detail}`;
    throw new RemoteError(redact(message, [remote.token ?? '']), refused);
  }
}

/** Every branch and tag, by name. */
export async function listRefs(gitDir: string, remote: Remote): Promise<Record<'heads' | 'tags', Map<string, string>>> {
  const listing = await call(gitDir, remote, ['ls-remote', '--heads', '--tags', '--refs'], [], {
    timeoutMs: 2 * MINUTE,
  });
  const under = (kind: string): Map<string, string> =>
    new Map(
      records(listing).flatMap((line) => {
        const [sha = '', name] = line.split(`\trefs/${kind}/`);
        return name === undefined ? [] : [[name, sha]];
      }),
    );
  return { heads: under('heads'), tags: under('tags') };
}

export async function download(gitDir: string, remote: Remote, ids: string[]): Promise<void> {
  const command = ['fetch', '--quiet', '--stdin', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
  await call(gitDir, remote, command, [], { timeoutMs: 60 * MINUTE, input: `${ids.join('\n')}\n` });
}

export async function upload(gitDir: string, remote: Remote, head: string, branch: string): Promise<void> {
  const command = ['push', '--no-verify', '--no-follow-tags', '--no-signed', '--no-recurse-submodules'];
  await call(gitDir, remote, command, [`${head}:refs/heads/${branch}`], { timeoutMs: 15 * MINUTE });
}

export async function downloadLfs(gitDir: string, remote: Remote, commit: string): Promise<void> {
  await call(gitDir, remote, ['lfs', 'fetch', '--include=', '--exclude='], [commit], { timeoutMs: 60 * MINUTE });
}

export async function uploadLfs(gitDir: string, remote: Remote, oids: string[]): Promise<void> {
  await call(gitDir, remote, ['lfs', 'push', '--object-id'], oids, { timeoutMs: 60 * MINUTE });
}
