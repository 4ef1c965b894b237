// Whether the Worker and this machine can do their work on each repository. Nothing is written to the forge.
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { hostsOf } from '../../../src/protocol/hosts.ts';
import type { Config } from '../../../src/protocol/settings.ts';
import type { Client } from '../../system/client.ts';
import type { Secrets } from '../config/credentials.ts';
import { reposOf, type ScopedRepo } from '../init/forge.ts';
import { git } from '../../workspace/git.ts';
import { type Remote, RemoteError, upload } from '../../workspace/remote.ts';
import { attempt, failed, type Finding, ok } from './finding.ts';
import type { Machine } from './machine.ts';
import { judgeAccess, judgeRules } from './repository.ts';

const REPOS_AT_ONCE = 4;

export async function checkForge(
  client: Client,
  config: Config,
  machine: Machine,
  tokens: Secrets,
): Promise<Finding[]> {
  const hosts = hostsOf(config);
  async function checkRepo({ repo, scope }: ScopedRepo): Promise<Finding[]> {
    const found = await client('checkRepo', { repo, branch: scope.base_branch });
    const [access, rules] = [judgeAccess(found), judgeRules(found, scope, machine.settings)];
    // Forgejo lets any reader begin a push, so that test means something only for an account that may write.
    if (access.result === 'failed') return [access, ...rules];
    const variable = hosts.find(({ origin }) => found.cloneUrl.startsWith(`${origin}/`))?.tokenVariable ?? '';
    const push = found.isApp
      ? ok('git push', "not tried: each job gets its own token from the Worker's App")
      : await checkPush({ url: found.cloneUrl, token: tokens[variable] ?? null }, variable, machine.scratch);
    return [access, push, ...rules];
  }

  const findings = await pLimit(REPOS_AT_ONCE).map(await reposOf(client, config), async (target) => {
    const own = await attempt('access', () => checkRepo(target));
    const name = target.repo.split('/').slice(-2).join('/');
    return own.map((finding) => ({ ...finding, check: `${name} ${finding.check}` }));
  });
  return findings.flat();
}

/** Pushes every branch of an empty repository. The forge must grant the push, and is then sent nothing. */
async function checkPush(remote: Remote, variable: string, scratch: string): Promise<Finding> {
  const empty = await mkdtemp(join(scratch, 'git-'));
  await git(empty, ['init', '--quiet', '--bare']);
  const means = remote.token === null ? "this machine's git credentials" : variable;
  try {
    await upload(empty, remote, 'refs/heads/*', '*');
    return ok('git push', `the forge accepts ${means}`);
  } catch (error) {
    if (!(error instanceof RemoteError)) throw error;
    const fix = error.refused
      ? `Set ${variable} to a token that may write to the repository's contents.`
      : "Check this machine's network, and git's proxy and certificate settings.";
    return failed('git push', `${error.message}\n${fix}`);
  }
}
