import { hostname } from 'node:os';
import type { Command } from 'commander';
import * as z from 'zod';
import type { Config } from '../../../src/protocol/settings.ts';
import { tokensFor, workerSecretsIn } from '../config/credentials.ts';
import { addFlags, parseFlags } from '../config/flags.ts';
import { addConfigFlags, everyScope, readSources, resolveConfig, type Sources } from '../config/resolve.ts';
import { stateDirOf } from '../config/state-dir.ts';
import { examples, type Options, optionsOf } from '../command.ts';
import { dashboardLine } from '../ledger.ts';
import { onSignals } from '../signals.ts';
import { present, say } from '../terminal/output.ts';

const ServeFlags = z.object({
  port: z.int().min(0).max(65_535).default(8787).describe('The port to listen on; 0 takes a free one'),
  host: z.string().min(1).default('127.0.0.1').describe('The address to listen on'),
});

export function define(command: Command): void {
  command.description(
    `${command.summary()}. With no sluice.toml, flags or git origin, it keeps the scopes that were last applied.`,
  );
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
  const config = configOf(await readSources(options));
  const secrets = { ...(await tokensFor(config, process.env)), ...workerSecretsIn(process.env) };

  const stateDir = stateDirOf(options.stateDir);
  const { withEmbedded } = await import('../embedded/with-embedded.ts');
  await withEmbedded({ stateDir, secrets, host, port }, async (client, url) => {
    const signalled = new Promise((resolve) => onSignals(resolve));
    if (Object.keys(config.scopes).length > 0) await client('applyConfig', { config });
    else say('No repository is named here, so the Worker keeps any scopes that it has. To set them: sluice apply');
    const status = await client('status', {});
    const scopes = status.scopes.map(({ name }) => name);
    for (const { name } of status.scopes.filter(({ stopped }) => stopped)) {
      say(`Scope ${name} was stopped earlier. To start it again: sluice resume ${name}`);
    }
    await present(options, { url, scopes }, () => [
      `Serving ${scopes.join(', ') || 'no scope yet'} at ${url}`,
      dashboardLine(url, stateDir),
      '',
      'To enrol a runner, make a token here, then start the runner where the agents should work:',
      `  sluice token create NAME${options.stateDir ? ` --state-dir ${stateDir}` : ''}`,
      `  SLUICE_RUNNER_TOKEN=... sluice runner --url ${forRunners(url, host)}`,
    ]);
    await signalled;
  });
}

/** With nothing named it has no scopes, and `sluice apply` can bring them. A setting that would be lost is refused. */
function configOf(sources: Sources): Config {
  const { file, flags, origin } = sources;
  const { runner: _runner, ...written } = file.settings;
  const isBare = !origin && Object.keys({ ...written, ...flags.shared, ...flags.scope }).length === 0;
  return resolveConfig(sources, isBare ? [] : everyScope(sources));
}

/** A server that listens on every address is reached from elsewhere by this machine's name. */
const forRunners = (url: string, host: string): string =>
  host === '0.0.0.0' || host === '::' ? `http://${hostname()}:${new URL(url).port}` : url;
