import { execa } from 'execa';
import { APP_VARIABLES, TOKEN_VARIABLES, WORKER_VARIABLES } from '../../../src/protocol/credentials.ts';
import { SECOND } from '../../../src/protocol/duration.ts';
import { type Host, hostsOf } from '../../../src/protocol/hosts.ts';
import type { Config } from '../../../src/protocol/settings.ts';
import { Failure } from '../../system/failure.ts';

type Environment = NodeJS.ProcessEnv;
/** Values by the name of their variable. */
export type Secrets = Record<string, string>;

function pick(env: Environment, names: string[]): Secrets {
  const entries = names.map((name): [string, string] => [name, env[name]?.trim() ?? '']);
  return Object.fromEntries(entries.filter(([, value]) => value !== ''));
}

/** The forge tokens that the environment holds, under the usual names and those that `hosts` gives. */
export function tokensIn(env: Environment, hosts: Config['hosts'] = {}): Secrets {
  const named = Object.values(hosts).flatMap((host) => host.token_env ?? []);
  const usual = { ...env, GITHUB_TOKEN: env.GITHUB_TOKEN?.trim() || env.GH_TOKEN };
  return pick(usual, [...Object.values(TOKEN_VARIABLES), ...named]);
}

/** What the Worker is given besides forge tokens. A runner never sees these. */
export const workerSecretsIn = (env: Environment): Secrets => pick(env, WORKER_VARIABLES);

/** The same as `tokensIn`, but every host of the config must end up with a token or an App. */
export async function tokensFor(config: Config, env: Environment): Promise<Secrets> {
  const tokens = tokensIn(env, config.hosts);
  for (const host of hostsOf(config)) {
    if (tokens[host.tokenVariable] || (isUsualGitHub(host) && hasApp(env))) continue;
    const token = isUsualGitHub(host) ? await ghToken(host, env) : '';
    if (!token) {
      const orLogIn = isUsualGitHub(host) ? ', or log in with: gh auth login' : '.';
      throw new Failure(`There is no token for ${host.origin}. Set ${host.tokenVariable}${orLogIn}`);
    }
    tokens[host.tokenVariable] = token;
  }
  return tokens;
}

function hasApp(env: Environment): boolean {
  const missing = APP_VARIABLES.filter((name) => !env[name]?.trim());
  if (missing.length === 1) throw new Failure(`A GitHub App also needs ${missing.join()}, which is not set.`);
  return missing.length === 0;
}

/** A host with a variable of its own takes neither the App nor gh's login in its place. */
const isUsualGitHub = (host: Host): boolean => host.forge === 'github' && host.tokenVariable === 'GITHUB_TOKEN';

async function ghToken({ origin }: Host, env: Environment): Promise<string> {
  const args = ['auth', 'token', '--hostname', new URL(origin).host];
  const answer = await execa('gh', args, { env, extendEnv: false, timeout: 10 * SECOND }).catch(() => null);
  return answer?.stdout.trim() ?? '';
}
