// The environment inside a sandbox: only what is listed here or named by the user.
import { join } from 'node:path';
import { isCredential } from '../../src/protocol/credentials.ts';
import { EXIT, Failure } from '../system/failure.ts';
import type { RunnerSettings } from '../system/settings.ts';
import type { Folders } from './sandbox.ts';

type Env = Record<string, string>;

const LOCALE = /^(LANG|LANGUAGE|LC_\w+|TZ|TERM)$/;
export const CERTIFICATES =
  /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(CURL|REQUESTS|AWS)_CA_BUNDLE|GIT_SSL_CAINFO|PIP_CERT|CARGO_HTTP_CAINFO)$/;
const TOOLCHAINS =
  /^(PATH|USER|LOGNAME|SHELL|JAVA_HOME|GOROOT|DOTNET_ROOT|SDKROOT|DEVELOPER_DIR|CONDA_PREFIX|(PYENV|RBENV)_VERSION|RUSTUP_TOOLCHAIN)$/;
const PROXIES = /^(https?|all|no)_proxy$/i;

/** What each kind takes over from the machine. Paths and toolchains mean nothing in a container. */
const INHERITED = {
  none: [LOCALE, CERTIFICATES, TOOLCHAINS, PROXIES],
  host: [LOCALE, CERTIFICATES, TOOLCHAINS],
  container: [LOCALE],
};

export function refuseTokens({ pass_env, setup_env }: RunnerSettings): void {
  for (const [flag, names] of Object.entries({ '--pass-env': pass_env, '--setup-env': setup_env })) {
    const token = names.find(isCredential);
    if (token === undefined) continue;
    throw new Failure(
      `${flag} ${token} is refused: a job never holds a credential of the forge or of Sluice. ` +
        'Put a token with only the rights that the job needs in a variable of another name.',
      EXIT.usage,
    );
  }
}

export function environment(settings: RunnerSettings, { home, tmp }: Folders, machine: NodeJS.ProcessEnv): Env {
  const pick = (wanted: (name: string) => boolean): Env =>
    Object.fromEntries(
      Object.entries(machine).flatMap(([name, value]) => (value !== undefined && wanted(name) ? [[name, value]] : [])),
    );
  return {
    // A harness tells when its usage limit ends in local time, so the container needs the machine's zone.
    ...(settings.sandbox === 'container' && { TZ: Intl.DateTimeFormat().resolvedOptions().timeZone }),
    ...pick((name) => INHERITED[settings.sandbox].some((pattern) => pattern.test(name))),
    // Node's own HTTP clients ignore the proxy variables without this.
    ...(settings.sandbox !== 'none' && { NODE_USE_ENV_PROXY: '1', NODE_OPTIONS: '--disable-warning=UNDICI-EHPA' }),
    ...pick((name) => settings.pass_env.includes(name)),
    HOME: home,
    TMPDIR: tmp,
    XDG_CACHE_HOME: join(home, '.cache'),
    XDG_CONFIG_HOME: join(home, '.config'),
    XDG_DATA_HOME: join(home, '.local/share'),
    XDG_STATE_HOME: join(home, '.local/state'),
  };
}

export function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

/** The variables as a script for `sh` to source. */
export function asScript(env: Env): string {
  return Object.entries(env)
    .map(([name, value]) => `export ${quote(`${name}=${value}`)}\n`)
    .join('');
}
