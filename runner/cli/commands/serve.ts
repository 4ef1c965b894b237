import { hostname } from 'node:os';
import type { Command } from 'commander';
import * as z from 'zod';
import { tokensFor, workerSecretsIn } from '../../config/credentials.ts';
import { addFlags, parseFlags } from '../../config/flags.ts';
import { addConfigFlags, everyScope, readSources, resolveConfig } from '../../config/resolve.ts';
import { stateDirOf } from '../../config/state-dir.ts';
import { examples, type Options, optionsOf } from '../command.ts';
import { dashboardLine } from '../ledger.ts';
import { onSignals } from '../signals.ts';
import { present, say } from '../terminal/output.ts';

const ServeFlags = z.object({
  port: z.int().min(0).max(65_535).default(8787).describe('The port to listen on; 0 takes a free one'),
  host: z.string().min(1).default('127.0.0.1').describe('The address to listen on'),
});

export function define(command: Command): void {
  addFlags(command, ServeFlags);
  addConfigFlags(command);
  examples(command, {
    'sluice serve': 'Serve every scope of sluice.toml to runners on this machine',
    'sluice serve --host 0.0.0.0 --repo acme/api --trust acme': 'Serve one repository to runners on the network',
  });
  command.action(() => serve(optionsOf(command)));
}

async function serve(options: Options): Promise<void> {
  const { host, port } = parseFlags(ServeFlags, options);
  const sources = await readSources(options);
  const config = resolveConfig(sources, everyScope(sources));
  const secrets = { ...(await tokensFor(config, process.env)), ...workerSecretsIn(process.env) };

  const stateDir = stateDirOf(options.stateDir);
  const { withEmbedded } = await import('../embedded.ts');
  await withEmbedded({ stateDir, secrets, host, port }, async (client, url) => {
    const signalled = new Promise((resolve) => onSignals(resolve));
    const { scopes } = await client('applyConfig', { config });
    for (const { name } of (await client('status', {})).scopes.filter(({ stopped }) => stopped)) {
      say(`Scope ${name} was stopped earlier. To start it again: sluice resume ${name}`);
    }
    await present(options, { url, scopes }, () => [
      `Serving ${scopes.join(', ')} at ${url}`,
      dashboardLine(url, stateDir),
      '',
      'To enrol a runner, make a token here, then start the runner where the agents should work:',
      `  sluice token create NAME${options.stateDir ? ` --state-dir ${stateDir}` : ''}`,
      `  SLUICE_RUNNER_TOKEN=... sluice runner --url ${forRunners(url, host)}`,
    ]);
    await signalled;
  });
}

/** A server that listens on every address is reached from elsewhere by this machine's name. */
const forRunners = (url: string, host: string): string =>
  host === '0.0.0.0' || host === '::' ? `http://${hostname()}:${new URL(url).port}` : url;
