// A lease stays on disk until its result is delivered, so it may have been written by an earlier release.
import * as z from 'zod';
import { Commits } from '../../src/protocol/commits.ts';
import { JobSpec, Lease } from '../../src/protocol/job.ts';

/** Before protocol 2, a job's kind and its issue's key were not stated. */
const Protocol1Spec = JobSpec.omit({ kind: true, key: true }).transform((spec): JobSpec => ({
  ...spec,
  kind: spec.issue === null ? 'triage' : spec.approvedHead ? 'publish' : 'stage',
  key: spec.issue === null ? null : `${spec.repo.name}#${spec.issue}`,
  kept: spec.approvedHead ? Commits.parse({ head: spec.approvedHead, fate: 'kept', protectedPaths: [] }) : null,
}));

export const StoredLease = Lease.extend({ spec: z.union([JobSpec, Protocol1Spec]) });
