// QA's proof, run on the commits themselves: nothing that the QA agent did to its clone counts.
import { posix } from 'node:path';
import type { Proof } from '../../src/protocol/result.ts';
import { clip, tail } from '../../src/protocol/text.ts';
import { clone, type Checkout, type Overlay } from './clone.ts';
import { git, mergeBases, records } from './git.ts';
import type { Ran } from './shell.ts';

/** Both run in the sandbox, in the clone's folder, once for the head and once for the base. */
export interface ProofSteps {
  /** Null if the repository has no setup. */
  setup: (() => Promise<Ran>) | null;
  run: () => Promise<Ran>;
}

/** Leaves the folder at the base. */
export async function prove(checkout: Checkout, testFiles: readonly string[], steps: ProofSteps): Promise<Proof> {
  const { mirror, start: head, base } = checkout;
  const unproven = (output: string): Proof => ({ passesOnHead: false, failsOnBase: false, output });

  // Only names that the commit itself lists ever reach git.
  const files = new Set(records(await git(mirror, ['ls-tree', '-r', '-z', '--name-only', head]), '\0'));
  const paths = testFiles.map((path) => posix.normalize(path));
  const unknown = paths.filter((path) => !files.has(path));
  if (unknown.length > 0) {
    return unproven(`These test_files are not files of the commit under test: ${clip(JSON.stringify(unknown), 2000)}`);
  }
  const [fork] = await mergeBases(mirror, head, base.sha);
  if (!fork) return unproven('The branch shares no history with the base branch.');

  /** A failed setup gives no exit code, as it says nothing about the change. */
  async function attempt(side: string, start: string, overlay?: Overlay): Promise<Ran> {
    await clone({ ...checkout, start }, overlay);
    const setup = await steps.setup?.();
    if (setup && setup.code !== 0)
      return { code: null, output: `On the ${side}, setup failed:\n${tail(setup.output, 3800)}` };
    const { code, output } = await steps.run();
    const ending = code === null ? 'was stopped' : `exited ${code}`;
    return { code, output: `On the ${side}, the proof ${ending}:\n${tail(output, 3800)}` };
  }

  const onHead = await attempt('head', head);
  if (onHead.code !== 0) return unproven(onHead.output);
  const onBase = await attempt('base', fork, { from: head, paths });
  return {
    passesOnHead: true,
    failsOnBase: onBase.code !== null && onBase.code !== 0,
    output: `${onHead.output}\n${onBase.output}`,
  };
}
