// What macOS would be told to run. Nothing here runs it.
import { mkdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createLauncher } from '../../../runner/sandbox/host.ts';
import { inbox } from '../../../runner/sandbox/cleanup.ts';
import { machine } from './machine.ts';

test('on macOS a job can check certificates, and Claude Code and zsh have a folder for temporary files', async () => {
  const options = machine('host').options();
  mkdirSync(inbox(options.cleanupRecords), { recursive: true });
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  onTestFinished(() => platform.mockRestore());
  const { command, env } = await createLauncher(options);

  expect(command.join(' ')).toMatch(/sandbox-exec[^]*SystemConfiguration\.configd[^]*trustd\.agent/);
  expect(env).toMatchObject({ CLAUDE_CODE_TMPDIR: options.folders.tmp, TMPPREFIX: `${options.folders.tmp}/zsh` });
});
