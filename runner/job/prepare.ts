// Everything that can be done before a job has a slot.
import { writesCode } from '../../src/protocol/vocabulary.ts';
import { provision } from '../harness/provision.ts';
import { packageCache, type PackageCache } from '../sandbox/cache.ts';
import { type Checkout, clone } from '../workspace/clone.ts';
import { Workspace } from '../workspace/workspace.ts';
import { JobEnvironment, foldersIn, type Job } from './environment.ts';
import type { WorkOrder } from './order.ts';

export interface Prepared {
  environment: JobEnvironment;
  /** Null for triage. */
  checkout: Checkout | null;
  /** Paths that a merge of the base left in conflict. */
  conflicts: string[];
  /** Why `setup` failed on the branch's own code, which is the agent's to mend or to judge. */
  brokenSetup: string | null;
}

export const cacheOf = ({ stateDir, spec }: WorkOrder): PackageCache =>
  packageCache(stateDir, `${spec.repo.origin}/${spec.repo.forgeId}`);

export async function prepare(job: Job): Promise<Prepared> {
  const { spec, source, settings } = job.order;
  const folders = foldersIn(job.order.workspace);
  const checkout = source && {
    mirror: source.mirror,
    folder: folders.repo,
    origin: spec.repo.cloneUrl,
    start: source.start,
    branch: spec.branch,
    base: { name: spec.base, sha: source.base },
  };
  const fresh = checkout !== null && !spec.resume;
  if (fresh) await Promise.all([clone(checkout), cacheOf(job.order).restore(folders.home)]);
  const environment = await JobEnvironment.open(job, folders, await provision(spec.harness, settings, folders));
  try {
    const prepared: Prepared = { environment, checkout, conflicts: [], brokenSetup: null };
    if (!checkout) return prepared;
    const workspace = new Workspace(environment.sandbox, checkout);
    if (!fresh) return { ...prepared, conflicts: await workspace.resume() };

    if (environment.setupCommand) {
      if (checkout.start === checkout.base.sha) {
        await environment.requireSetup();
        await cacheOf(job.order).save(folders.home);
      } else {
        const ran = await environment.setup();
        if (ran.code !== 0) prepared.brokenSetup = environment.explain('setup', ran, 4000);
      }
      if (writesCode(spec.stage)) await workspace.ignoreGenerated();
    }
    return spec.conflicted && writesCode(spec.stage)
      ? { ...prepared, conflicts: await workspace.mergeBase() }
      : prepared;
  } catch (error) {
    await environment.sandbox.close();
    throw error;
  }
}
