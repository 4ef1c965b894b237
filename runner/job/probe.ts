import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../src/protocol/text.ts';
import { Failure } from '../system/failure.ts';
import { probeHarness } from '../harness/probe.ts';
import { gatewayFor, provision } from '../harness/provision.ts';
import { checkSandbox, openSandbox } from '../sandbox/open.ts';
import { removeFolder } from '../workspace/remove.ts';
import { foldersIn } from '../workspace/folders.ts';
import type { ProbeOrder, ProbeReply } from './order.ts';

/** Tries the sandbox, or a harness inside it, as a job would meet them. */
export async function probe({ harness, mode, settings, stateDir }: ProbeOrder): Promise<ProbeReply> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'sluice-probe-')));
  try {
    if (!harness) return await checkSandbox(settings).then(() => ({ ready: true, note: settings.sandbox }));
    const folders = foldersIn(scratch);
    const gateway = await gatewayFor(harness);
    const needs = await provision(harness, settings, folders, gateway);
    const cleanupRecords = join(scratch, 'cleanup');
    const sandbox = await openSandbox({
      settings,
      folders,
      needs,
      readable: [],
      stateDir,
      name: `sluice-probe-${harness}`,
      cleanupRecords,
    });
    const found = await probeHarness(harness, mode, { sandbox, gateway, folders, settings }).finally(() =>
      sandbox.close(),
    );
    return found.ready ? { ready: true, note: [found.version, found.note].filter(Boolean).join(', ') } : found;
  } catch (error) {
    return { ready: false, problem: messageOf(error), exitCode: error instanceof Failure ? error.exitCode : undefined };
  } finally {
    await removeFolder(scratch);
  }
}
