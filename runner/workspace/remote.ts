// Git's calls to a forge. None of them writes a local ref, so none takes a lock.
import { MINUTE } from '../../src/protocol/duration.ts';
import { Failure } from '../system/failure.ts';
import { redact } from '../system/redact.ts';
import { GitError, gitStream, records, type GitOptions } from './git.ts';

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
}

const REFUSAL =
  /\[remote rejected\]|error: (30\d|40[0-5]|41[03]|422|451)|HTTP 413|authentication failed|could not read (username|password)|permission denied|repository.* not found|does not appear to be a git repository/i;
const OUTAGE =
  /internal server error|rate limit|unpacker error|failed to (lock|update ref)|cannot lock ref.*(already exists|but expected|File exists)/i;

function access({ url, token }: Remote): NonNullable<GitOptions['config']> {
  const stalls: [string, string][] = [
    ['http.lowSpeedLimit', '1'],
    ['http.lowSpeedTime', '120'],
  ];
  if (token === null) return stalls;
  return [
    ...stalls,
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
  timeoutMs: number,
): Promise<string> {
  const options = { machine: true, config: access(remote), timeoutMs };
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

/** The tip of every branch, by name. */
export async function listBranches(gitDir: string, remote: Remote): Promise<Map<string, string>> {
  const listing = await call(gitDir, remote, ['ls-remote', '--heads'], [], 2 * MINUTE);
  return new Map(
    records(listing).map((line) => {
      const [sha = '', name = ''] = line.split('\trefs/heads/');
      return [name, sha];
    }),
  );
}

export async function download(gitDir: string, remote: Remote, commits: string[]): Promise<void> {
  const command = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
  await call(gitDir, remote, command, commits, 60 * MINUTE);
}

export async function upload(gitDir: string, remote: Remote, head: string, branch: string): Promise<void> {
  const command = ['push', '--no-verify', '--no-follow-tags', '--no-signed', '--no-recurse-submodules'];
  await call(gitDir, remote, command, [`${head}:refs/heads/${branch}`], 15 * MINUTE);
}
