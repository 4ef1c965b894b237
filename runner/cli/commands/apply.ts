import type { Command } from 'commander';
import { counted } from '../../../src/protocol/text.ts';
import { tokensFor } from '../config/credentials.ts';
import { CONFIG_NAME } from '../config/file.ts';
import { readSources, resolveConfig, scopeNames } from '../config/resolve.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { registerWebhooks } from '../init/each-repo.ts';
import { examples, optionsOf } from '../command.ts';
import { present, say } from '../terminal/output.ts';
import { checkedUrl } from '../url.ts';
import { withWorker } from '../worker.ts';

export function define(command: Command): void {
  command
    .description(`${command.summary()}. Scopes that the file leaves out keep their history and get no more work.`)
    .option('--dry-run', 'Only check the file; with --json, print it with every default filled in')
    .option('--webhooks <url>', "Register each repository's webhook; the forge must reach the Worker at this address");
  examples(command, {
    'sluice apply --dry-run': 'Check sluice.toml',
    'SLUICE_URL=https://sluice.example.com SLUICE_ADMIN_TOKEN=... sluice apply': "Change a deployed Worker's scopes",
    'sluice apply --webhooks http://devbox:8787': 'Have the forge tell a running `sluice serve` of each change',
  });
  command.action(async ({ webhooks }: { webhooks?: string }) => {
    const options = optionsOf(command);
    const url = webhooks === undefined ? null : checkedUrl(webhooks, '--webhooks');
    const sources = await readSources({ config: options.config ?? CONFIG_NAME });
    const names = scopeNames(sources);
    // An empty file is far more often a mistake than a wish to remove every scope.
    if (names.length === 0) throw new Failure(`${sources.file.path} has no [scopes.NAME] to apply.`, EXIT.usage);
    const config = resolveConfig(sources, names);
    const listed = `${counted(names.length, 'scope')}: ${names.join(', ')}`;
    if (options.dryRun) return present(options, config, () => [`The config is valid, with ${listed}.`]);
    return withWorker(
      options,
      async ({ client, passive }) => {
        const applied = await client('applyConfig', { config });
        if (passive) say('No server is running, so no work starts. `sluice serve` reads the file itself.');
        const hooks = url ? await registerWebhooks(client, config, url) : [];
        await present(options, { ...applied, webhooks: hooks }, () => [`Applied ${listed}.`]);
      },
      { tokens: () => tokensFor(config, process.env) },
    );
  });
}
