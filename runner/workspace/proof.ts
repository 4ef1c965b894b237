// QA's proof, run on the commits themselves: nothing that the QA agent did to its clone counts.
import { posix } from 'node:path';
import type { Proof } from '../../src/protocol/result.ts';
import { clip, tail } from '../../src/protocol/text.ts';
import type { Checkout } from './clone.ts';
import { mergeBases, pathsIn } from './git.ts';
import type { Ran } from './shell.ts';

/** Runs the proof in a fresh clone, after `setup`. `step` says which of the two the result is of. */
export type RunProof = (checkout: Checkout, side: 'head' | 'base') => Promise<Ran & { step: string }>;

export async function prove(checkout: Checkout, testFiles: readonly string[], run: RunProof): Promise<Proof> {
  const { mirror, start: head, base } = checkout;
  const unproven = (output: string): Proof => ({ passesOnHead: false, failsOnBase: false, output });

  // Only names that the commit itself lists ever reach git.
  const files = new Set(await pathsIn(mirror, head));
  const paths = testFiles.map((path) => posix.normalize(path));
  const unknown = paths.filter((path) => !files.has(path));
  if (unknown.length > 0) {
    return unproven(`These test_files are not files of the commit under test: ${clip(JSON.stringify(unknown), 2000)}`);
  }
  const [fork] = await mergeBases(mirror, head, base.sha);
  if (!fork) return unproven('The branch shares no history with the base branch.');

  /** A failed setup gives no exit code, as it says nothing about the change. */
  async function attempt(side: 'head' | 'base', changes: Partial<Checkout>): Promise<Ran> {
    const { step, code, output } = await run({ ...checkout, ...changes }, side);
    if (step === 'setup') return { code: null, output: `On the ${side}, setup failed:\n${tail(output, 3800)}` };
    const ending = code === null ? 'was stopped' : `exited ${code}`;
    return { code, output: `On the ${side}, the proof ${ending}:\n${tail(output, 3800)}` };
  }

  const onHead = await attempt('head', {});
  if (onHead.code !== 0) return unproven(onHead.output);
  const onBase = await attempt('base', { start: fork, overlay: { from: head, paths } });
  return {
    passesOnHead: true,
    failsOnBase: onBase.code !== null && onBase.code !== 0,
    output: `${onHead.output}\n${onBase.output}`,
  };
}
