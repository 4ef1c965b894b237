import type { Command } from 'commander';
import { counted } from '../../../src/protocol/text.ts';
import { addConfigFlags, addRunnerFlags, readSources } from '../config/resolve.ts';
import { stateDirOf } from '../config/state-dir.ts';
import { addFlags, parseFlags } from '../config/flags.ts';
import { BuildFlags } from '../doctor/finding.ts';
import { EXIT } from '../../system/failure.ts';
import { examples, optionsOf } from '../command.ts';
import { findingText } from '../terminal/findings.ts';
import { present } from '../terminal/output.ts';

export function define(command: Command): void {
  command.description(
    `${command.summary()}. It calls no model, and exits 1 if a check fails. It writes nothing, so it cannot tell if a personal token is limited to reading issues or pull requests.`,
  );
  addFlags(command, BuildFlags);
  addConfigFlags(command);
  addRunnerFlags(command);
  examples(command, {
    'sluice doctor': 'Check the token, git, branch rules, setup, verify, harnesses, sandbox, Worker, runners and disk',
    'sluice doctor --harness codex --sandbox container': 'Check the settings of a drain before you leave it alone',
  });
  command.action(async () => {
    const options = optionsOf(command);
    const { examine } = await import('../doctor/examine.ts');
    const checks = await examine(
      await readSources(options),
      stateDirOf(options.stateDir),
      parseFlags(BuildFlags, options).skip_build,
    );
    const failures = checks.filter(({ result }) => result === 'failed').length;
    if (failures > 0) process.exitCode = EXIT.couldNotRun;
    await present(options, { ok: failures === 0, checks }, (screen) => [
      ...checks.map((finding) => findingText(finding, screen)),
      '',
      failures > 0 ? `${counted(failures, 'check')} failed.` : 'Ready.',
    ]);
  });
}
