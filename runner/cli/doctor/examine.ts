import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../../src/protocol/settings.ts';
import { checkedUrl } from '../url.ts';
import { embeddedWorker, remoteWorker } from '../worker.ts';
import { tokensFor, tokensIn } from '../config/credentials.ts';
import { everyScope, resolveConfig, resolveRunner, scopeNames, type Sources } from '../config/resolve.ts';
import { withForge } from '../init/forge.ts';
import { removeFolder } from '../../workspace/remove.ts';
import { attempt, failed, type Finding, ok } from './finding.ts';
import { checkForge } from './forge.ts';
import { checkAgents, checkDisk, type Machine } from './machine.ts';
import { checkReachable, checkWorker } from './worker.ts';

/** Every check, for the settings that `drain` would use. */
export async function examine(sources: Sources, stateDir: string): Promise<Finding[]> {
  const url = process.env.SLUICE_URL?.trim();
  // A deployed Worker has scopes of its own, which this folder's origin need not be among.
  const hasRepos = scopeNames(sources).length > 0 || sources.flags.scope.repos || (sources.origin && !url);
  const config = hasRepos ? resolveConfig(sources, everyScope(sources)) : null;
  const settings = resolveRunner(sources);
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'sluice-doctor-')));
  const machine = { settings, scratch, withheld: Object.values(tokensIn(process.env, config?.hosts)) };
  try {
    const findings = await Promise.all([
      attempt('worker', () => (url ? deployed(url, config, machine, stateDir) : embedded(config, machine, stateDir))),
      attempt('sandbox', () => checkAgents(machine, Object.values(config?.scopes ?? {}))),
      attempt('disk', () => checkDisk(stateDir)),
    ]);
    return findings.flat();
  } finally {
    await removeFolder(scratch);
  }
}

async function deployed(url: string, config: Config | null, machine: Machine, stateDir: string): Promise<Finding[]> {
  const connection = process.env.SLUICE_ADMIN_TOKEN?.trim() && remoteWorker(process.env);
  if (!connection) return checkReachable(checkedUrl(url, 'SLUICE_URL'));
  const worker = await checkWorker(connection);
  if (!config) return worker;
  const tokens = tokensIn(process.env, config.hosts);
  const forge = await attempt('forge', () =>
    withForge(config, stateDir, (client) => checkForge(client, config, machine, tokens)),
  );
  return [...worker, ...forge];
}

async function embedded(config: Config | null, machine: Machine, stateDir: string): Promise<Finding[]> {
  const running = embeddedWorker(stateDir);
  const worker = running ? await checkWorker(running) : [];
  if (!config) return [...worker, failed('config', 'No repository is named. Run `sluice init` in a clone of one.')];
  const forge = await attempt('forge', async () => {
    const tokens = await tokensFor(config, process.env);
    const findings = await withForge(config, stateDir, (client) => checkForge(client, config, machine, tokens));
    return running ? findings : [ok('worker', 'starts on this machine'), ...findings];
  });
  return [...worker, ...forge];
}
