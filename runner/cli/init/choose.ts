// What `init` finds on this machine, and asks about.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { GITHUB_ORIGIN } from '../../../src/protocol/address.ts';
import { addressesOf } from '../../../src/protocol/hosts.ts';
import { Config, ScopeSettings } from '../../../src/protocol/settings.ts';
import { HarnessName } from '../../../src/protocol/vocabulary.ts';
import { installedHarnesses } from '../../harness/provision.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { RunnerSettings } from '../../system/settings.ts';
import { REPO_CONFIG } from '../../workspace/repo-config.ts';
import { distinctRepos, gitOrigin, gitRoot } from '../config/repos.ts';
import { AD_HOC_SCOPE } from '../config/resolve.ts';
import type { Confirm } from '../terminal/ask.ts';
import { say } from '../terminal/output.ts';
import { type BuildCommands, proposeCommands } from './build-commands.ts';
import type { Choices } from './template.ts';

export const InitFlags = z.object({
  repos: ScopeSettings.shape.repos.optional().describe("The repositories; by default this folder's git origin"),
  forge: ScopeSettings.shape.forge,
  setup: ScopeSettings.shape.setup.describe('Prepares a workspace; by default proposed from the files here'),
  verify: ScopeSettings.shape.verify.describe('Must pass for work to be done; by default proposed likewise'),
  harness: HarnessName.optional().describe('The coding agent; by default the first that is installed'),
  agent_command: RunnerSettings.shape.agent_command,
  trusted_owners: Config.shape.trusted_owners.unwrap().optional().describe('Trust these owners, without asking'),
  yes: z.boolean().default(false).describe('Accept every proposal, and trust the owner'),
});
type InitFlags = z.infer<typeof InitFlags>;

export async function choose(flags: InitFlags, confirm: Confirm): Promise<Choices> {
  const origin = await gitOrigin();
  const repos = distinctRepos(flags.repos ?? (origin ? [origin] : []));
  if (repos.length === 0)
    throw new Failure('This folder has no git origin on a forge. Run it in a clone, or pass --repo.', EXIT.usage);
  const addresses = addressesOf(repos);
  const elsewhere = addresses.some((address) => address.origin !== GITHUB_ORIGIN);
  const isGitHubCloud = addresses.every((address) => address.origin.endsWith('.ghe.com'));
  const forge = flags.forge ?? (elsewhere ? (isGitHubCloud ? 'github' : 'forgejo') : undefined);
  const guess = elsewhere && !flags.forge && !isGitHubCloud ? ' (for Enterprise Server, pass --forge github)' : '';
  say(`Found ${repos.join(', ')}, on ${forge ?? 'github'}${guess}.`);

  const owners = [...new Set(addresses.map(({ owner }) => owner))];
  const question = `Trust ${owners.join(' and ')}? Agents will run their code on this machine.`;
  const trustedOwners = flags.trusted_owners ?? ((await confirm(question)) ? owners : []);

  // This folder's files say nothing about how other repositories build.
  const proposed = repos.join() === origin ? await buildCommands(flags, confirm) : {};
  const { setup = proposed.setup, verify = proposed.verify, agent_command } = flags;
  const harness = flags.harness ?? findHarness(agent_command);
  return {
    name: AD_HOC_SCOPE,
    trustedOwners,
    scope: { repos, forge, harness, setup, verify },
    runner: { agent_command },
  };
}

async function buildCommands(flags: InitFlags, confirm: Confirm): Promise<BuildCommands> {
  const root = await gitRoot();
  if (existsSync(join(root, REPO_CONFIG))) return {};
  const accepted: BuildCommands = {};
  const proposed = proposeCommands(root);
  for (const key of ['setup', 'verify'] as const) {
    const command = proposed[key];
    if (command && !flags[key] && (await confirm(`Use \`${command}\` as ${key}?`))) accepted[key] = command;
  }
  return accepted;
}

function findHarness(agent_command: string | undefined): string | undefined {
  if (agent_command) return 'command';
  const installed = installedHarnesses(RunnerSettings.parse({}));
  say(installed.length > 0 ? `Found ${installed.join(', ')}.` : 'Found no harness. Install Claude Code or Codex.');
  return installed[0];
}
