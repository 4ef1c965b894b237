// Makes a workspace as a developer would: a clone, then `setup`, or a snapshot of what that did before.
import { dirname } from 'node:path';
import type { Provided } from '../harness/provision.ts';
import { packageCache } from '../sandbox/cache.ts';
import { borrowedFolders, type Checkout, clone } from '../workspace/clone.ts';
import { type Ran, runShell } from '../workspace/shell.ts';
import { Snapshot } from '../workspace/snapshot.ts';
import { foldersIn } from '../workspace/folders.ts';
import { commandsOf, type EnvironmentOptions, type Job, JobEnvironment } from './environment.ts';
import type { BuildOrder, Source } from './order.ts';
import { valuesOf } from './secrets.ts';

export interface Opened {
  environment: JobEnvironment;
  setup: Ran;
  /** A snapshot stood in for `setup`. */
  restored: boolean;
}

interface OpenOptions extends Pick<EnvironmentOptions, 'cleanupRecords' | 'hasServices'> {
  /** Called once the home is in place, before the sandbox opens. */
  provide?: () => Promise<Provided>;
  useSnapshot: boolean;
}

const PASSED: Ran = { code: 0, output: '' };

export const checkoutOf = ({ spec, workspace }: BuildOrder, source: Source): Checkout => ({
  mirror: source.mirror,
  folder: foldersIn(workspace).repo,
  origin: spec.repo.cloneUrl,
  start: source.start,
  branch: source.branch,
  base: { name: spec.base, sha: source.base },
  author: spec.author,
  submodules: source.submodules,
});

/** Null if there is no `setup`, or it may have changed a running service, which no snapshot can hold. */
export function snapshotOf(job: Job): Snapshot | null {
  const { snapshot, settings, spec } = job.order;
  const { setup } = commandsOf(job);
  if (!snapshot || !setup || job.files?.config.services.length) return null;
  const variables = valuesOf(['PATH', ...settings.pass_env, ...settings.setup_env]);
  return new Snapshot(snapshot, setup, [settings.sandbox, settings.image, variables, spec.repo.cloneUrl, spec.author]);
}

export async function openWorkspace(
  job: Job,
  checkout: Checkout,
  { provide, useSnapshot, ...options }: OpenOptions,
): Promise<Opened> {
  const { stateDir, spec } = job.order;
  const workspace = dirname(checkout.folder);
  const { home } = foldersIn(workspace);
  const cache = packageCache(stateDir, `${spec.repo.origin}/${spec.repo.forgeId}`);
  const snapshot = snapshotOf(job);

  await clone(checkout);
  const restored = useSnapshot && snapshot !== null && (await snapshot.restore(checkout));
  if (restored) job.log.line('[sluice] setup: restored from its snapshot, since nothing that it reads has changed');
  else await cache.restore(home);

  const needs = (await provide?.()) ?? { hosts: [], programs: [], files: [] };
  const environment = await JobEnvironment.open(job, {
    ...options,
    workspace,
    needs,
    readable: borrowedFolders(checkout),
  });
  const { setup: command } = commandsOf(job);
  if (restored || !command) return { environment, setup: PASSED, restored };
  try {
    // Only the base's own code is trusted to make what later jobs will use.
    const isTrusted = checkout.start === checkout.base.sha && !checkout.overlay?.paths.length;
    const run = (): Promise<Ran> => environment.setup(command);
    const setup = await (isTrusted && snapshot
      ? snapshot.record(checkout, run, (script) => runShell(environment.sandbox, script), needs.files)
      : run());
    if (isTrusted && setup.code === 0) await cache.save(home);
    return { environment, setup, restored };
  } catch (error) {
    await environment.sandbox.close();
    throw error;
  }
}
