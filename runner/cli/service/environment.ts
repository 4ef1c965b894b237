// A service starts with an empty environment. This is what it takes from the shell that installs it, and no more.
import { HarnessName } from '../../../src/protocol/vocabulary.ts';
import { loginOf } from '../../harness/logins.ts';
import { environment } from '../../sandbox/environment.ts';
import { managerVariables } from '../../sandbox/toolchains.ts';
import { valuesOf } from '../../job/secrets.ts';
import type { RunnerSettings } from '../../system/settings.ts';

/** Where the runner's tools find their settings, logins and servers. */
const PLACES = [
  /^(XDG_(CONFIG|DATA|CACHE)_HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|OPENAI_BASE_URL|OPENCODE_CONFIG(_\w+)?)$/,
  /^(GIT_(SSL_\w+|CONFIG_GLOBAL)|GNUPGHOME|DOCKER_(HOST|CONTEXT|CONFIG)|CONTAINER_HOST|NODE_USE_ENV_PROXY)$/,
  /^(npm_config_registry|COREPACK_NPM_REGISTRY|(PIP|UV)_(EXTRA_)?INDEX_URL|UV_DEFAULT_INDEX|GOPROXY|CARGO_HOME)$/i,
];
const NO_FOLDERS = { repo: '/', home: '/', tmp: '/' };

/** Logins that are kept in files stay there: the runner reads them afresh for each job. */
export function serviceEnvironment(settings: RunnerSettings): Record<string, string> {
  // A job with no sandbox inherits the most: PATH, locale, certificates, proxies and `pass_env`.
  const { TMPDIR: _own, ...inherited } = environment({ ...settings, sandbox: 'none' }, NO_FOLDERS, process.env);
  const others = Object.keys(process.env).filter((name) => PLACES.some((place) => place.test(name)));
  return valuesOf([
    ...Object.keys({ ...inherited, ...managerVariables() }),
    ...HarnessName.options.flatMap((harness) => loginOf(harness).variables),
    ...settings.setup_env,
    ...others,
    ...(settings.sign === 'ssh' ? ['SSH_AUTH_SOCK'] : []),
  ]);
}
