import type { Command } from 'commander';
import type { Config } from '../../../src/protocol/settings.ts';
import { connect } from '../../system/client.ts';
import { readSources, resolveConfig, scopeNames } from '../config/resolve.ts';
import { stateDirOf } from '../config/state-dir.ts';
import { deployWorker } from '../deploy/deploy.ts';
import { adminTokenFile, applyRemotely, awaitWorker, ownAdminToken, secretsFor } from '../deploy/launch.ts';
import { quote } from '../../sandbox/environment.ts';
import { registerWebhooks } from '../init/each-repo.ts';
import { examples, type Options, optionsOf } from '../command.ts';
import { canAsk, confirm } from '../terminal/ask.ts';
import { present, say } from '../terminal/output.ts';

interface DeployFlags extends Options {
  name: string;
  dryRun?: boolean;
  webhooks?: boolean;
  yes?: boolean;
}

export function define(command: Command): void {
  command
    .description(`${command.summary()}. It applies sluice.toml, and is safe to repeat.`)
    .option('--name <name>', 'The name of the Worker, its database and its queue', 'sluice')
    .option('--dry-run', 'Check the config and the upload, with no account and no network')
    .option('--webhooks', "Register each repository's webhook, without asking")
    .option('--no-webhooks', 'Register none, without asking')
    .option('--yes', 'Accept every offer');
  examples(command, {
    'sluice deploy --dry-run': 'See what would be done',
    'CLOUDFLARE_API_TOKEN=... GITHUB_TOKEN=... sluice deploy --webhooks': 'Deploy or upgrade from a script',
  });
  command.action(() => deploy(optionsOf(command) as DeployFlags));
}

export async function deploy(flags: DeployFlags, upload = deployWorker): Promise<void> {
  const { name, dryRun = false } = flags;
  const sources = await readSources({ config: flags.config });
  const names = scopeNames(sources);
  const config = resolveConfig(sources, names);
  // An upgrade from another folder must not take a Worker's scopes away.
  if (names.length === 0) say(`There are no scopes in ${sources.file.path}, so the Worker keeps any that it has.`);

  const { secrets, keep } = secretsFor(config, process.env);
  const tokenFile = secrets.SLUICE_ADMIN_TOKEN ? null : adminTokenFile(stateDirOf(flags.stateDir), name);
  const token = (secrets.SLUICE_ADMIN_TOKEN ??= tokenFile && !dryRun ? ownAdminToken(tokenFile) : '');
  const { url } = await upload({ name, secrets, keep, dryRun, say });
  if (url === null) {
    if (names.length > 0) say(`Would apply these scopes: ${names.join(', ')}`);
    return present(flags, { name, url, scopes: names, webhooks: [] }, () => ['Nothing was deployed.']);
  }

  say(`Waiting for ${url}`);
  if (tokenFile) say(`The admin token is in ${tokenFile}`);
  const client = connect({ url, token });
  await awaitWorker(client);
  const scopes = names.length > 0 ? await applyRemotely(client, config) : [];
  const webhooks = (await wantsWebhooks(flags, config)) ? await registerWebhooks(client, config, url) : [];
  await present(flags, { name, url, scopes, webhooks, adminTokenFile: tokenFile }, () => [
    `The Worker and its dashboard are at ${url}`,
    '',
    'To reach it from this shell:',
    `  export SLUICE_URL=${url}${tokenFile ? ` SLUICE_ADMIN_TOKEN="$(cat ${quote(tokenFile)})"` : ''}`,
    'To enrol a runner, make a token here, then install the runner where the agents should work:',
    '  sluice token create NAME',
    `  SLUICE_RUNNER_TOKEN=... sluice runner install --url ${url}`,
  ]);
}

async function wantsWebhooks({ webhooks, yes }: DeployFlags, config: Config): Promise<boolean> {
  if (Object.keys(config.scopes).length === 0) return false;
  const decided = webhooks ?? yes;
  if (decided !== undefined) return decided;
  if (canAsk()) return confirm('Register a webhook on each repository, so that work starts at once?');
  say('No webhooks were registered. With --webhooks, work starts at once and not at the next poll.');
  return false;
}
