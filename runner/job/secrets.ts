import { harnessSecrets } from '../harness/provision.ts';
import { proxySecrets } from '../system/proxy-variables.ts';
import type { RunnerSettings } from '../system/settings.ts';

/** `NODE_ENV` or `GIT_AUTHOR_NAME` is passed in the same way as a token, and its value must stay publishable. */
const SECRET_NAME = /TOKEN|SECRET|KEY|PASS|AUTH(?!OR(?!I))|CREDENTIAL/i;
/** Nor must a test database's `PGPASSWORD=postgres`. */
const PLAIN_WORD = /^[a-z]{0,11}$/i;
const PASSWORD_IN_ADDRESS = /(?<=:\/\/[^\s/:@]*:)[^\s/]+(?=@)/g;

export const valuesOf = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]])));

/** The secrets that can reach a sandbox. */
export function sandboxSecrets(settings: RunnerSettings): string[] {
  const passed = Object.entries(valuesOf([...settings.pass_env, ...settings.setup_env])).flatMap(([name, value]) =>
    SECRET_NAME.test(name) ? [value] : (value.match(PASSWORD_IN_ADDRESS) ?? []),
  );
  return [...harnessSecrets(), ...[...passed, ...proxySecrets()].filter((secret) => !PLAIN_WORD.test(secret))];
}
