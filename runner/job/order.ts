// What the daemon and a job's process say to each other while both live. The journal covers the rest.
import * as z from 'zod';
import { StartPermit, JobSpec } from '../../src/protocol/job.ts';
import { DirectorMode, HarnessName, Sha } from '../../src/protocol/vocabulary.ts';
import { RunnerSettings } from '../system/settings.ts';
import { Submodule } from '../workspace/submodules.ts';

const Machine = z.object({ settings: RunnerSettings, stateDir: z.string() });

/** The code to work on, all of it already in the mirror. */
export const Source = z.object({
  mirror: z.string(),
  base: Sha,
  start: Sha,
  branch: z.string().nullable(),
  submodules: z.array(Submodule),
  /** What could not be fetched, for the log. */
  missing: z.array(z.string()),
});
export type Source = z.infer<typeof Source>;

/** Enough to make a clone and run the repository's commands in it. */
const BuildOrder = Machine.extend({
  spec: JobSpec.pick({ repo: true, issue: true, base: true, author: true, setup: true, verify: true, timeoutMs: true }),
  /** The job's own folder, which the sandbox cannot reach. */
  folder: z.string(),
  workspace: z.string(),
  /** Where this repository's snapshot of `setup` is kept. Null to keep none. */
  snapshot: z.string().nullable(),
});
export type BuildOrder = z.infer<typeof BuildOrder>;

export const WorkOrder = BuildOrder.extend({
  kind: z.literal('work'),
  spec: JobSpec,
  /** Null for triage, which needs no code. */
  source: Source.nullable(),
});
export type WorkOrder = z.infer<typeof WorkOrder>;

/** Runs `setup` and `verify` in a fresh clone of `source.start`, with no agent. */
export const CheckOrder = BuildOrder.extend({ kind: z.literal('check'), source: Source });
export type CheckOrder = z.infer<typeof CheckOrder>;

/** With no harness, only the sandbox is tried. */
export const ProbeOrder = Machine.extend({
  kind: z.literal('probe'),
  harness: HarnessName.nullable(),
  mode: DirectorMode,
});
export type ProbeOrder = z.infer<typeof ProbeOrder>;

export const Order = z.discriminatedUnion('kind', [
  WorkOrder,
  CheckOrder,
  ProbeOrder,
  z.object({ kind: z.literal('start'), permit: StartPermit }),
]);
export type Order = z.infer<typeof Order>;

export const ProbeReply = z.union([
  z.object({ ready: z.literal(true), note: z.string() }),
  z.object({ ready: z.literal(false), problem: z.string(), exitCode: z.int().optional() }),
]);
export type ProbeReply = z.infer<typeof ProbeReply>;

export const CheckReply = z.discriminatedUnion('kind', [
  /** The commands that ran. Null where the repository has none. */
  z.object({ kind: z.literal('passed'), setup: z.string().nullable(), verify: z.string().nullable() }),
  z.object({ kind: z.literal('failed'), step: z.string(), code: z.int().nullable(), explanation: z.string() }),
  /** The commands could not be run at all. */
  z.object({ kind: z.literal('error'), message: z.string() }),
]);
export type CheckReply = z.infer<typeof CheckReply>;
