import type { Command } from 'commander';
import * as z from 'zod';
import { Config } from '../../../src/protocol/settings.ts';
import { check, inFlag } from '../../system/validate.ts';
import { tokensIn } from '../config/credentials.ts';
import { addFlags, parseFlags } from '../config/flags.ts';
import { addRunnerFlags, readSources, resolveRunner } from '../config/resolve.ts';
import { stateDirOf } from '../config/state-dir.ts';
import { EXIT, Failure } from '../../system/failure.ts';
import type { Enrolment } from '../service/install.ts';
import { examples, type Options, optionsOf } from '../command.ts';
import { ACKNOWLEDGEMENT, onSignals, type Request } from '../signals.ts';
import { present, say } from '../terminal/output.ts';
import { checkedUrl } from '../url.ts';

const USUAL_SLOTS = 2;

const RunnerFlags = z.object({
  url: z.string().optional().describe("The Worker's address (default: SLUICE_URL)"),
  once: z.boolean().default(false).describe('End when there is no more work to take'),
  trusted_owners: Config.shape.trusted_owners.describe('Work only for these owners, whatever the Worker trusts'),
});

export function define(command: Command): void {
  command.description(`${command.summary()}. Its token comes from SLUICE_RUNNER_TOKEN.`);
  addFlags(command, RunnerFlags);
  addRunnerFlags(command);
  examples(command, {
    'SLUICE_RUNNER_TOKEN=... sluice runner --url https://sluice.example.com': 'Take jobs until stopped',
    'sluice runner --slots 4 --sandbox container --tag gpu --trust acme': 'Four agents at once, each in a container',
  });
  command.action(() => work(optionsOf(command)));
  defineInstall(command.command('install'));
}

function defineInstall(command: Command): void {
  command.description('Write a systemd user unit or a launchd agent that runs this runner, with these flags');
  examples(command, {
    'SLUICE_RUNNER_TOKEN=... sluice runner install --url https://sluice.example.com --slots 4':
      "Use this shell's PATH and logins from now on",
  });
  command.action(async () => {
    const options = optionsOf(command);
    if (options.once) throw new Failure('A service goes on until it is stopped, so it takes no --once.', EXIT.usage);
    const enrolment = await enrolmentOf(options);
    const installed = (await import('../service/install.ts')).installService(enrolment);
    await present(options, installed, () => [
      `Wrote ${installed.unit}`,
      `Its settings are in ${installed.config}`,
      `Its variables are in ${installed.script}, which only you can read: ${installed.variables.join(' ')}`,
      '',
      'To start it:',
      ...installed.start.map((line) => `  ${line}`),
      'To watch it:',
      `  ${installed.logs}`,
    ]);
  });
}

async function enrolmentOf(options: Options): Promise<Enrolment> {
  const flags = parseFlags(RunnerFlags, options);
  const sources = await readSources(options);
  const settings = resolveRunner(sources);
  const { hosts = {}, trusted_owners: written } = sources.file.settings;
  const { trusted_owners: owners } = check(Config, { trusted_owners: written, ...sources.flags.shared }, inFlag);

  const address = flags.url ?? process.env.SLUICE_URL;
  if (!address) throw new Failure("Pass the Worker's address as --url, or set SLUICE_URL.", EXIT.usage);
  const url = checkedUrl(address, flags.url ? '--url' : 'SLUICE_URL');
  const token = process.env.SLUICE_RUNNER_TOKEN?.trim();
  if (!token) throw new Failure('Set SLUICE_RUNNER_TOKEN. To make one: sluice token create NAME', EXIT.usage);
  return { url, token, stateDir: stateDirOf(options.stateDir), settings, owners, hosts };
}

async function work(options: Options): Promise<void> {
  const { url, token, stateDir, settings, owners, hosts } = await enrolmentOf(options);
  const { openRunner } = await import('../../daemon/runner.ts');
  const runner = await openRunner({
    stateDir,
    identity: token,
    settings,
    slots: settings.slots ?? USUAL_SLOTS,
    owners,
    gitTokens: tokensIn(process.env, hosts),
    required: [],
    say,
  });
  let ended: Request | 'once' = 'once';
  onSignals((request) => {
    ended = request;
    say(ACKNOWLEDGEMENT[request]);
    runner[request]();
  });
  say(`Taking jobs from ${url}`);
  await runner.run({ url, token }, { once: parseFlags(RunnerFlags, options).once });
  await present(options, { url, ended }, () => []);
}
