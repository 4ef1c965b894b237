import type { Config } from '../../../src/protocol/settings.ts';
import { checkedUrl } from '../url.ts';
import { embeddedWorker, remoteWorker } from '../worker.ts';
import { type Secrets, tokensFor, tokensIn } from '../config/credentials.ts';
import { everyScope, resolveConfig, resolveRunner, scopeNames, type Sources } from '../config/resolve.ts';
import { withForge } from '../init/forge.ts';
import type { Client } from '../../system/client.ts';
import { checkBuilds } from './build.ts';
import { attempt, failed, type Finding, ok } from './finding.ts';
import { checkForge } from './forge.ts';
import { checkAgents, checkDisk, withMachine } from './machine.ts';
import { checkReachable, checkWorker } from './worker.ts';

/** Every check, for the settings that `drain` would use. */
export async function examine(sources: Sources, stateDir: string, skipBuild: boolean): Promise<Finding[]> {
  const url = process.env.SLUICE_URL?.trim();
  // A deployed Worker has scopes of its own, which this folder's origin need not be among.
  const hasRepos = scopeNames(sources).length > 0 || sources.flags.scope.repos || (sources.origin && !url);
  const config = hasRepos ? resolveConfig(sources, everyScope(sources)) : null;
  return withMachine(resolveRunner(sources), config, async (machine) => {
    const agents = attempt('sandbox', () => checkAgents(machine, Object.values(config?.scopes ?? {})));
    const checkRepos: CheckRepos = async (client, config, tokens) => {
      const findings = await checkForge(client, config, machine, tokens);
      const hasSandbox = !(await agents).some(({ check, result }) => check === 'sandbox' && result === 'failed');
      return skipBuild || !hasSandbox
        ? findings
        : [...findings, ...(await checkBuilds(client, config, machine, tokens))];
    };
    const findings = await Promise.all([
      attempt('worker', () =>
        url ? deployed(url, config, checkRepos, stateDir) : embedded(config, checkRepos, stateDir),
      ),
      agents,
      attempt('disk', () => checkDisk(stateDir)),
    ]);
    return findings.flat();
  });
}

type CheckRepos = (client: Client, config: Config, tokens: Secrets) => Promise<Finding[]>;

async function deployed(
  url: string,
  config: Config | null,
  checkRepos: CheckRepos,
  stateDir: string,
): Promise<Finding[]> {
  const connection = process.env.SLUICE_ADMIN_TOKEN?.trim() && remoteWorker(process.env);
  if (!connection) return checkReachable(checkedUrl(url, 'SLUICE_URL'));
  const worker = await checkWorker(connection);
  if (!config) return worker;
  const tokens = tokensIn(process.env, config.hosts);
  const forge = await attempt('forge', () =>
    withForge(config, stateDir, (client) => checkRepos(client, config, tokens)),
  );
  return [...worker, ...forge];
}

async function embedded(config: Config | null, checkRepos: CheckRepos, stateDir: string): Promise<Finding[]> {
  const running = embeddedWorker(stateDir);
  const worker = running ? await checkWorker(running) : [];
  if (!config) return [...worker, failed('config', 'No repository is named. Run `sluice init` in a clone of one.')];
  const forge = await attempt('forge', async () => {
    const tokens = await tokensFor(config, process.env);
    const findings = await withForge(config, stateDir, (client) => checkRepos(client, config, tokens));
    return running ? findings : [ok('worker', 'starts on this machine'), ...findings];
  });
  return [...worker, ...forge];
}
