import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import type { Config } from '../../../src/protocol/settings.ts';
import { asScript, quote, refuseTokens } from '../../sandbox/environment.ts';
import { SLUICE_BIN } from '../../system/assets.ts';
import type { Connection } from '../../system/client.ts';
import { writePrivately } from '../../system/files.ts';
import type { RunnerSettings } from '../../system/settings.ts';
import { tokensIn } from '../config/credentials.ts';
import { CONFIG_NAME } from '../config/file.ts';
import { serviceEnvironment } from './environment.ts';
import { unitFor } from './units.ts';

/** All that a runner was told. */
export interface Enrolment extends Connection {
  stateDir: string;
  settings: RunnerSettings;
  owners: string[];
  hosts: Config['hosts'];
}

export interface Installed {
  unit: string;
  /** Holds the secrets. */
  script: string;
  config: string;
  /** The names of the variables that the service gets. */
  variables: string[];
  start: string[];
  logs: string;
}

/** Writes the service's files. It starts nothing. */
export function installService({ url, token, stateDir, settings, owners, hosts }: Enrolment): Installed {
  refuseTokens(settings);
  const folder = join(stateDir, 'service');
  const [script, config] = [join(folder, 'run.sh'), join(folder, CONFIG_NAME)];
  const home = homedir();
  const configHome = process.env.XDG_CONFIG_HOME || join(home, '.config');
  const unit = unitFor(process.platform, { home, configHome, script, logFile: join(folder, 'runner.log') });

  const env = { ...serviceEnvironment(settings), ...tokensIn(process.env, hosts), SLUICE_RUNNER_TOKEN: token };
  const command = [process.execPath, SLUICE_BIN, 'runner', '--url', url, '--config', config, '--state-dir', stateDir];
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  writePrivately(config, stringify({ trusted_owners: owners, hosts, runner: settings }));
  writePrivately(script, `${asScript(env)}exec ${command.map(quote).join(' ')}\n`);
  mkdirSync(dirname(unit.path), { recursive: true });
  writeFileSync(unit.path, unit.text, { mode: 0o644 });
  return { unit: unit.path, script, config, variables: Object.keys(env).sort(), start: unit.start, logs: unit.logs };
}
