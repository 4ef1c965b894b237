import type { Command } from 'commander';
import * as z from 'zod';
import { connect } from '../../client.ts';
import { tokensFor, workerSecretsIn } from '../../config/credentials.ts';
import { addFlags, parseFlags } from '../../config/flags.ts';
import { addConfigFlags, chooseScope, readSources, resolveConfig, scopeNames } from '../../config/resolve.ts';
import { stateDirOf } from '../../config/state-dir.ts';
import { examples, type Options, optionsOf } from '../command.ts';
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
  const written = scopeNames(sources);
  const config = resolveConfig(sources, written.length > 0 && !options.repos ? written : [chooseScope(sources)]);
  const secrets = { ...(await tokensFor(config, process.env)), ...workerSecretsIn(process.env) };

  const { startEmbedded } = await import('../../embedded/start.ts');
  const worker = await startEmbedded({ stateDir: stateDirOf(options.stateDir), secrets, host, port });
  try {
    const signalled = new Promise((resolve) => onSignals(resolve));
    const { url } = worker;
    const client = connect({ url, token: worker.adminToken });
    const { scopes } = await client('applyConfig', { config });
    for (const { name } of (await client('status', {})).scopes.filter(({ stopped }) => stopped)) {
      say(`Scope ${name} was stopped earlier. To start it again: sluice resume ${name}`);
    }
    await present(options, { url, scopes }, () => [
      `Serving ${scopes.join(', ')} at ${url}, where the dashboard is too.`,
      '',
      'To enrol a runner, make its token on this machine, then start it on its own:',
      '  sluice token create NAME',
      `  SLUICE_RUNNER_TOKEN=... sluice runner --url ${url}`,
    ]);
    await signalled;
  } finally {
    await worker.close();
  }
}
