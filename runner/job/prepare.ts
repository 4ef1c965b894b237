// Everything that can be done before a job has a slot.
import { writesCode } from '../../src/protocol/vocabulary.ts';
import type { Gateway } from '../gateway/gateway.ts';
import { type Provided, provision } from '../harness/provision.ts';
import { Failure } from '../system/failure.ts';
import { borrowedFolders, type Checkout } from '../workspace/clone.ts';
import { hasCommit } from '../workspace/git.ts';
import { changedInstructions } from '../workspace/instructions.ts';
import { Workspace } from '../workspace/workspace.ts';
import { foldersIn } from '../workspace/folders.ts';
import { type AgentJob, commandsOf, JobEnvironment } from './environment.ts';
import { filesOf } from './journal.ts';
import { checkoutOf, openWorkspace } from './open.ts';

/** What the agent must know about the state that its clone is in. */
export interface CloneState {
  /** Paths that a merge left in conflict. */
  conflicts: string[];
  /** Why `setup` failed on the branch's own code, which is the agent's to mend or to judge. */
  brokenSetup: string | null;
  /** An earlier job's unpushed work has been put into it. */
  hasKeptWork: boolean;
  /** Instructions to agents that the branch changes. A gate's clone has the base's in their place. */
  replacedInstructions: readonly string[];
}

export interface Prepared extends CloneState {
  environment: JobEnvironment;
  /** Null for triage. */
  checkout: Checkout | null;
}

const UNTOUCHED: CloneState = { conflicts: [], brokenSetup: null, hasKeptWork: false, replacedInstructions: [] };

export async function prepare(job: AgentJob, gateway: Gateway | null): Promise<Prepared> {
  const { spec, source, settings, workspace, folder } = job.order;
  const { cleanupRecords } = filesOf(folder);
  const provide = (): Promise<Provided> => provision(spec.harness, settings, foldersIn(workspace), gateway);
  const checkout = source && checkoutOf(job.order, source);
  for (const line of source?.missing ?? []) job.log.line(`[sluice] ${line}`);

  if (!checkout || spec.resume) {
    const readable = checkout ? borrowedFolders(checkout) : [];
    const environment = await JobEnvironment.open(job, { workspace, cleanupRecords, needs: await provide(), readable });
    return orClose(environment, async () => {
      const conflicts = checkout ? await new Workspace(environment.sandbox, checkout).resume() : [];
      return { ...UNTOUCHED, environment, checkout, conflicts };
    });
  }

  const replacedInstructions = writesCode(spec.stage) ? [] : await instructionsChangedBy(job, checkout);
  const overlay = { from: checkout.base.sha, paths: replacedInstructions };
  const { environment, setup } = await openWorkspace(
    job,
    { ...checkout, overlay },
    { cleanupRecords, provide, useSnapshot: true },
  );
  return orClose(environment, async () => {
    if (setup.code !== 0 && checkout.start === checkout.base.sha)
      throw new Failure(environment.explain('setup', setup, 800));
    const brokenSetup = setup.code === 0 ? null : environment.explain('setup', setup, 4000);
    const forWriting = writesCode(spec.stage) && (await prepareForWriting(job, environment, checkout));
    return { ...UNTOUCHED, environment, checkout, brokenSetup, replacedInstructions, ...forWriting };
  });
}

/** Harnesses read such files by themselves, so a change could otherwise tell its own reviewer what to say. */
function instructionsChangedBy({ files }: AgentJob, { mirror, base, start }: Checkout): Promise<string[]> {
  return changedInstructions(mirror, base.sha, start, files?.instructions.files.map(({ path }) => path) ?? []);
}

async function prepareForWriting(
  job: AgentJob,
  { sandbox }: JobEnvironment,
  checkout: Checkout,
): Promise<Partial<CloneState>> {
  const { conflicted, kept } = job.order.spec;
  const workspace = new Workspace(sandbox, checkout);
  if (commandsOf(job).setup) await workspace.ignoreGenerated('setup');
  const earlier =
    kept?.start && (await hasCommit(checkout.mirror, kept.head)) ? { start: kept.start, head: kept.head } : null;
  if (conflicted) {
    // Its own merge of the base must stay a merge, so its commits are taken as they are.
    const head = earlier?.start === checkout.start ? earlier.head : undefined;
    return { hasKeptWork: head !== undefined, conflicts: await workspace.mergeBase(head) };
  }
  return earlier ? { hasKeptWork: true, conflicts: await workspace.applyKept(earlier.start, earlier.head) } : {};
}

async function orClose(environment: JobEnvironment, finish: () => Promise<Prepared>): Promise<Prepared> {
  try {
    return await finish();
  } catch (error) {
    await environment.sandbox.close();
    throw error;
  }
}
