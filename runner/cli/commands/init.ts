import { existsSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { messageOf } from '../../../src/protocol/text.ts';
import { CONFIG_NAME, readConfigFile } from '../config/file.ts';
import { addFlags, givenFlags, parseFlags } from '../config/flags.ts';
import { gitOrigin } from '../config/repos.ts';
import { tokensFor, tokensIn } from '../config/credentials.ts';
import { everyScope, flagsIn, resolveConfig, resolveRunner } from '../config/resolve.ts';
import { stateDirOf } from '../config/state-dir.ts';
import { checkBuilds } from '../doctor/build.ts';
import { attempt, BuildFlags, type Finding } from '../doctor/finding.ts';
import { withMachine } from '../doctor/machine.ts';
import type { Client } from '../../system/client.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { choose, InitFlags } from '../init/choose.ts';
import { createLabels } from '../init/each-repo.ts';
import { withForge } from '../init/forge.ts';
import { configText } from '../init/template.ts';
import { examples, type Options, optionsOf } from '../command.ts';
import { exitCodeFor } from '../errors.ts';
import { confirm } from '../terminal/ask.ts';
import { findingText } from '../terminal/findings.ts';
import { present, say } from '../terminal/output.ts';

export function define(command: Command): void {
  command.description(
    `${command.summary()}. It tries setup and verify in the sandbox, starts no agent, and never changes a sluice.toml that is there.`,
  );
  addFlags(command, InitFlags);
  addFlags(command, BuildFlags);
  examples(command, {
    'sluice init': "Set up this folder's repository, with a few questions",
    'sluice init --yes --repo acme/api,acme/web --harness codex': 'The same from a script, for two repositories',
  });
  command.action(() => init(optionsOf(command)));
}

async function init(options: Options): Promise<void> {
  const path = options.config ?? CONFIG_NAME;
  const written = !existsSync(path);
  if (written) await writeConfig(path, options);
  else if (Object.keys(givenFlags(InitFlags.omit({ yes: true }), options)).length > 0)
    throw new Failure(`${path} exists, and init does not change it. Edit it, or leave the flags out.`, EXIT.usage);
  say(written ? `Wrote ${path}.` : `${path} exists, and stays as it is.`);

  const sources = { file: await readConfigFile(path), flags: flagsIn({}), origin: await gitOrigin() };
  const config = resolveConfig(sources, everyScope(sources));
  const tryBuilds = async (client: Client): Promise<Finding[]> => {
    if (parseFlags(BuildFlags, options).skip_build) return [];
    const tokens = process.env.SLUICE_URL ? tokensIn(process.env, config.hosts) : await tokensFor(config, process.env);
    return withMachine(resolveRunner(sources), config, (machine) => checkBuilds(client, config, machine, tokens));
  };
  const { labels, checks } = await withForge(config, stateDirOf(options.stateDir), async (client) => ({
    labels: await createLabels(client, config),
    checks: await attempt('build', () => tryBuilds(client)),
  })).catch((error: unknown) => {
    const next = `The labels were not created. Fix that, then run: sluice init${options.config ? ` --config ${path}` : ''}`;
    throw new Failure(`${messageOf(error)}\n${next}`, exitCodeFor(error));
  });
  await present(options, { config: path, written, labels, checks }, (screen) => [
    ...checks.map((finding) => findingText(finding, screen)),
    `Next, ${checks.some(({ result }) => result === 'failed') ? 'mend what failed, and ' : ''}label an issue headless. Then:`,
    '  sluice doctor    checks that everything is ready',
    '  sluice drain     turns it into a pull request',
  ]);
}

async function writeConfig(path: string, options: Options): Promise<void> {
  const flags = parseFlags(InitFlags, options);
  const agree = async (question: string): Promise<boolean> => {
    say(`${question} Yes.`);
    return true;
  };
  writeFileSync(path, configText(await choose(flags, flags.yes ? agree : confirm)), { flag: 'wx' });
}
