// Runs a command in a fresh clone and a new sandbox, where nothing counts but the commit.
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Checkout } from '../workspace/clone.ts';
import { removeFolder } from '../workspace/remove.ts';
import type { Ran } from '../workspace/shell.ts';
import { checkWorkspaceOf, foldersIn } from '../workspace/folders.ts';
import type { Job } from './environment.ts';
import { filesOf } from './journal.ts';
import { openWorkspace, snapshotOf } from './open.ts';

export interface FreshCommand {
  name: string;
  command: string;
  /** Paths of which to tell whether the command writes them. */
  watch?: string[];
  hasServices?: boolean;
}

export interface FreshRun extends Ran {
  /** `setup` if that failed, else the command's name. */
  step: string;
  explanation: string;
  /** Those of `watch` that it wrote. */
  written: string[];
  restored: boolean;
}

export async function runFresh(
  job: Job,
  checkout: Checkout,
  { name, command, watch = [], hasServices }: FreshCommand,
  useSnapshot: boolean,
): Promise<FreshRun> {
  const workspace = checkWorkspaceOf(job.order.workspace);
  const folder = foldersIn(workspace).repo;
  const cleanupRecords = filesOf(job.order.folder).checkCleanupRecords;
  await removeFolder(workspace);
  job.log.line(`[sluice] In a fresh clone of ${checkout.start.slice(0, 10)}:`);
  const { environment, setup, restored } = await openWorkspace(
    job,
    { ...checkout, folder },
    { cleanupRecords, hasServices, useSnapshot },
  );
  try {
    const modifiedAt = (path: string): number | undefined =>
      lstatSync(join(folder, path), { throwIfNoEntry: false })?.mtimeMs;
    const before = watch.map(modifiedAt);
    const [step, ran] = setup.code === 0 ? [name, await environment.run(name, command)] : ['setup', setup];
    if (environment.sandbox.died()) throw new Error("The job's sandbox died.");
    const written = watch.filter((path, at) => ![before[at], undefined].includes(modifiedAt(path)));
    return { ...ran, step, explanation: environment.explain(step, ran, 5000), written, restored };
  } finally {
    await environment.sandbox.close();
  }
}

/** For a command that should pass. If it fails on a snapshot, that may be the snapshot's fault, so `setup` is really run. */
export async function checkFresh(job: Job, checkout: Checkout, command: FreshCommand): Promise<FreshRun> {
  const first = await runFresh(job, checkout, command, true);
  if (first.code === 0 || first.code === null || !first.restored) return first;
  const second = await runFresh(job, checkout, command, false);
  if (second.code === 0) snapshotOf(job)?.distrust();
  return second;
}
