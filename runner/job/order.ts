// What the daemon and a job's process say to each other while both live. The journal covers the rest.
import * as z from 'zod';
import { StartPermit, JobSpec } from '../../src/protocol/job.ts';
import { DirectorMode, HarnessName, Sha } from '../../src/protocol/vocabulary.ts';
import { RunnerSettings } from '../system/settings.ts';

const Machine = z.object({ settings: RunnerSettings, stateDir: z.string() });

export const WorkOrder = Machine.extend({
  kind: z.literal('work'),
  spec: JobSpec,
  /** The job's own folder, which the sandbox cannot reach. */
  folder: z.string(),
  workspace: z.string(),
  /** Null for triage, which needs no code. */
  source: z.object({ mirror: z.string(), base: Sha, start: Sha }).nullable(),
});
export type WorkOrder = z.infer<typeof WorkOrder>;

/** With no harness, only the sandbox is tried. */
export const ProbeOrder = Machine.extend({
  kind: z.literal('probe'),
  harness: HarnessName.nullable(),
  mode: DirectorMode,
});
export type ProbeOrder = z.infer<typeof ProbeOrder>;

export const Order = z.discriminatedUnion('kind', [
  WorkOrder,
  ProbeOrder,
  z.object({ kind: z.literal('start'), permit: StartPermit }),
]);
export type Order = z.infer<typeof Order>;

export const ProbeReply = z.union([
  z.object({ ready: z.literal(true), note: z.string() }),
  z.object({ ready: z.literal(false), problem: z.string(), exitCode: z.int().optional() }),
]);
export type ProbeReply = z.infer<typeof ProbeReply>;
