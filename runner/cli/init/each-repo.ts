// Labels and webhooks for every repository of a config. One that refuses does not hold up the others.
import { Refusal } from '../../../src/protocol/refusal.ts';
import type { Config } from '../../../src/protocol/settings.ts';
import { counted } from '../../../src/protocol/text.ts';
import { say } from '../terminal/output.ts';
import type { Client } from '../../system/client.ts';
import { EXIT } from '../../system/failure.ts';
import { reposOf, type ScopedRepo } from './forge.ts';

export type PerRepo<Result> = ({ repo: string } & (Result | { error: string }))[];

async function eachRepo<Result extends object>(
  client: Client,
  config: Config,
  act: (target: ScopedRepo) => Promise<Result>,
  describe: (result: Result) => string,
): Promise<PerRepo<Result>> {
  const results: PerRepo<Result> = [];
  for (const target of await reposOf(client, config)) {
    try {
      const result = await act(target);
      say(`${target.repo}: ${describe(result)}`);
      results.push({ repo: target.repo, ...result });
    } catch (error) {
      if (!(error instanceof Refusal && error.code === 'forge')) throw error;
      say(`error: ${error.message}`);
      process.exitCode = EXIT.couldNotRun;
      results.push({ repo: target.repo, error: error.message });
    }
  }
  return results;
}

export const createLabels = (client: Client, config: Config): Promise<PerRepo<{ created: string[] }>> =>
  eachRepo(
    client,
    config,
    ({ repo, scope }) => client('createLabels', { repo, labels: scope.labels }),
    ({ created }) =>
      created.length > 0 ? `created ${counted(created.length, 'label')}: ${created.join(', ')}` : 'has every label',
  );

/** `url` is the Worker's address as the forge sees it. */
export const registerWebhooks = (client: Client, config: Config, url: string): Promise<PerRepo<{ url: string }>> =>
  eachRepo(
    client,
    config,
    ({ repo }) => client('registerWebhook', { repo, url }),
    (hook) => `sends webhooks to ${hook.url}`,
  );
