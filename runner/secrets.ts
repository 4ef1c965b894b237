import { harnessSecrets } from './harness/provision.ts';
import type { RunnerSettings } from './settings.ts';

/** `NODE_ENV=production` is passed in the same way as a token, and must not make that word unpublishable. */
const SECRET_NAME = /TOKEN|SECRET|KEY|PASS|AUTH|CREDENTIAL/i;

export const valuesOf = (names: string[]): Record<string, string> =>
  Object.fromEntries(names.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]])));

/** The secrets that can reach a sandbox. */
export function sandboxSecrets(settings: RunnerSettings): string[] {
  const passed = [...settings.pass_env, ...settings.setup_env].filter((name) => SECRET_NAME.test(name));
  return [...harnessSecrets(), ...Object.values(valuesOf(passed))];
}
