import type { Command } from 'commander';
import { counted } from '../../../src/protocol/text.ts';
import { addConfigFlags, addRunnerFlags, readSources } from '../config/resolve.ts';
import { stateDirOf } from '../config/state-dir.ts';
import type { Finding } from '../doctor/finding.ts';
import { EXIT } from '../../system/failure.ts';
import { examples, optionsOf } from '../command.ts';
import { present, type Screen, type Style } from '../terminal/output.ts';
import { printable } from '../../../src/protocol/display.ts';
import { inertLine } from '../terminal/text.ts';

const STYLE: Record<Finding['result'], Style> = { ok: 'green', warning: 'yellow', failed: 'red' };
const MARGIN = 'warning  '.length;

export function define(command: Command): void {
  command.description(
    `${command.summary()}. It calls no model, and exits 1 if a check fails. It writes nothing, so it cannot tell if a personal token is limited to reading issues or pull requests.`,
  );
  addConfigFlags(command);
  addRunnerFlags(command);
  examples(command, {
    'sluice doctor': 'Check the token, git, branch rules, harnesses, sandbox, Worker, runners and disk',
    'sluice doctor --harness codex --sandbox container': 'Check the settings of a drain before you leave it alone',
  });
  command.action(async () => {
    const options = optionsOf(command);
    const { examine } = await import('../doctor/examine.ts');
    const checks = await examine(await readSources(options), stateDirOf(options.stateDir));
    const failures = checks.filter(({ result }) => result === 'failed').length;
    if (failures > 0) process.exitCode = EXIT.couldNotRun;
    await present(options, { ok: failures === 0, checks }, (screen) => [
      ...checks.map((finding) => findingText(finding, screen)),
      '',
      failures > 0 ? `${counted(failures, 'check')} failed.` : 'Ready.',
    ]);
  });
}

/** Never cut: the fix is at the end. */
function findingText({ check, result, detail }: Finding, { paint }: Screen): string {
  const text = printable(detail).replaceAll('\n', `\n${' '.repeat(MARGIN)}`);
  return `${paint(STYLE[result], result.padEnd(MARGIN))}${paint('bold', inertLine(check))}: ${text}`;
}
