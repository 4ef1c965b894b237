// Brings into the mirror all that a job's clone is made of.
import type { JobSpec } from '../../src/protocol/job.ts';
import type { Source } from '../job/order.ts';
import { Failure } from '../system/failure.ts';
import { hasCommit, isAncestor, mergeBases } from '../workspace/git.ts';
import type { Mirror, Tips } from '../workspace/mirror.ts';
import type { Remote } from '../workspace/remote.ts';
import { isOwnWork } from '../workspace/rewrite.ts';
import { supply } from '../workspace/supply.ts';

/** The branch has commits that a person has since taken out of the base. Nothing is ever force-pushed. */
export class BaseRewritten extends Failure {
  constructor({ base, hasPull }: JobSpec) {
    const remedy = hasPull ? 'Rebase the branch and retry, or close its pull request and retry' : 'Retry with --fresh';
    super(`${base} was rewritten, and the issue's branch would bring back commits that it dropped. ${remedy}`);
  }
}

/** A branch that the ledger knows nothing of is the only if Sluice made all of it, as when a report was lost. */
export function fetchTips(mirror: Mirror, remote: Remote, spec: JobSpec): Promise<Tips> {
  return mirror.fetch(
    remote,
    spec,
    async (tip, base) => spec.pushed || isOwnWork(mirror.path, tip, base, spec.author, spec.trailer),
  );
}

/** Whether `head` has a commit that was the base's and is no longer. */
export async function bringsBack(mirror: Mirror, head: string, builtOn: string | null, base: string): Promise<boolean> {
  if (builtOn === null || builtOn === base || !(await hasCommit(mirror.path, builtOn))) return false;
  return !(await isAncestor(mirror.path, builtOn, base)) && isAncestor(mirror.path, builtOn, head);
}

export async function sourceOf(
  mirror: Mirror,
  remote: Remote,
  { base, name }: Pick<Tips, 'base' | 'name'>,
  start: string,
): Promise<Source> {
  // A proof runs where the branch left the base.
  const forks = start === base ? [] : await mergeBases(mirror.path, start, base);
  return { mirror: mirror.path, base, start, branch: name, ...(await supply(mirror, remote, [base, start, ...forks])) };
}
