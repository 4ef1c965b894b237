import { existsSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { messageOf } from '../../../src/protocol/text.ts';
import { CONFIG_NAME, readConfigFile } from '../config/file.ts';
import { addFlags, givenFlags, parseFlags } from '../config/flags.ts';
import { gitOrigin } from '../config/repos.ts';
import { everyScope, flagsIn, resolveConfig } from '../config/resolve.ts';
import { stateDirOf } from '../config/state-dir.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import { choose, InitFlags } from '../init/choose.ts';
import { createLabels } from '../init/each-repo.ts';
import { withForge } from '../init/forge.ts';
import { configText } from '../init/template.ts';
import { examples, type Options, optionsOf } from '../command.ts';
import { exitCodeFor } from '../errors.ts';
import { confirm } from '../terminal/ask.ts';
import { present, say } from '../terminal/output.ts';

export function define(command: Command): void {
  command.description(`${command.summary()}. It starts no work, and never changes a sluice.toml that is there.`);
  addFlags(command, InitFlags);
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
  const labels = await withForge(config, stateDirOf(options.stateDir), (client) => createLabels(client, config)).catch(
    (error: unknown) => {
      const next = `The labels were not created. Fix that, then run: sluice init${options.config ? ` --config ${path}` : ''}`;
      throw new Failure(`${messageOf(error)}\n${next}`, exitCodeFor(error));
    },
  );
  await present(options, { config: path, written, labels }, () => [
    'Next, label an issue headless. Then:',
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
