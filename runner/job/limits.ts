// What becomes of a job once one of its sandboxes has passed a limit on memory, processes or disk.
import type { HarnessResult } from '../harness/harness.ts';
import { measure } from '../sandbox/limits/files.ts';
import { type Excess, limitsOf } from '../sandbox/limits/rules.ts';
import { MIB } from '../system/size.ts';
import { foldersIn } from '../workspace/folders.ts';
import type { Job } from './environment.ts';
import { noted, type StageWork } from './results.ts';

const MOST_SALVAGED_BYTES = 256 * MIB;

type Concluded = Awaited<ReturnType<StageWork['conclude']>>;

/** The first limit that the agent's sandbox or a fresh clone's has passed. */
export const excessIn = ({ overLimit: { signal } }: Job): Excess | null =>
  signal.aborted ? (signal.reason as Excess) : null;

/** A limit decides how `ran` ended, whatever its harness made of being killed, and even if it is passed in `verify`. */
export async function concludeWithinLimits(job: Job, stage: StageWork, ran: HarnessResult): Promise<Concluded> {
  let excess = excessIn(job);
  if (!excess) {
    const output = await stage.conclude(ran);
    excess = excessIn(job);
    if (!excess) return output;
  }

  ran.ending = { kind: 'bound', bound: excess.bound };
  ran.record.terminalReason = `reached the limit on ${excess.bound}`;
  const output = await stage.conclude(ran);
  const unsaved = output.unsaved && (excess.bound !== 'disk' || (await isSmall(job)));
  return { ...output, result: noted(output.result, excess.message), unsaved };
}

/** Nothing ever removes a salvaged clone, so one that filled the disk must not become one. */
async function isSmall({ order }: Job): Promise<boolean> {
  const { bytes } = await measure([foldersIn(order.workspace).repo]);
  return bytes <= Math.min(MOST_SALVAGED_BYTES, limitsOf(order.settings).disk);
}
