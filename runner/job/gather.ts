// Takes an agent's commits out of its workspace, leaves out what is not its change, and finds what a clone would lack.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { clip } from '../../src/protocol/text.ts';
import { isWithin } from '../sandbox/paths.ts';
import { unbundle } from '../workspace/bundle.ts';
import type { Checkout } from '../workspace/clone.ts';
import { diff, type DiffEntry, git, hasCommit, mergeBases, MODE, records, versionOf } from '../workspace/git.ts';
import { newCommits, type Range } from '../workspace/history.ts';
import { lfsObjects, lfsPath, lfsPointers, usesLfs } from '../workspace/lfs.ts';
import { findLitter, type Litter } from '../workspace/litter.ts';
import { changesByCommit, createStaging, leaveOut, writeBundle } from '../workspace/staging.ts';
import type { Committed, Workspace } from '../workspace/workspace.ts';
import type { AgentJob } from './environment.ts';
import { filesOf } from './journal.ts';

export interface Gathered {
  /** What would be published. */
  checkout: Checkout;
  /** It is worth publishing. */
  hasChange: boolean;
  /** It has commits that the forge lacks, and the job's bundle holds them. */
  bundled: boolean;
  leftOut: Litter[];
  /** Why a clone would not have all of the work, in words for the agent. */
  problems: string[];
}

const NESTED = 'a git repository of its own';

/** `byVerify` are new files that `verify` is known or thought to write. */
export async function gather(
  job: AgentJob,
  workspace: Workspace,
  checkout: Checkout,
  committed: Committed,
  byVerify: string[],
): Promise<Gathered> {
  const { bundle, staging } = filesOf(job.order.folder);
  const { start, base, mirror } = checkout;
  const hasCommits = committed.head !== start && (await workspace.bundle(bundle));
  const problems = committed.editedSubmodule
    ? [
        "You changed files inside a submodule. Only this repository's own commits are published, so undo that or report that you are blocked.",
      ]
    : [];
  if (!hasCommits) {
    const hasChange = await isChange(job, mirror, { head: start, start, base: base.sha });
    return { checkout, hasChange, bundled: false, leftOut: [], problems };
  }

  await createStaging(staging, mirror, start);
  const range = { head: await unbundle(staging, bundle), start, base: base.sha };
  // What a merge of the base brought in is not the agent's, and taking it out would undo the base's own change.
  const fromBase = new Set((await diff(staging, start, base.sha)).map(versionOf));
  const changes = (await changesByCommit(staging, range)).map((each) =>
    each.filter((entry) => !fromBase.has(versionOf(entry))),
  );
  const entries = changes.flat();
  const leftOut = [
    ...(await findLitter(staging, entries, range)),
    ...entries.filter(isNestedRepository).map((entry) => ({ entry, what: NESTED })),
    ...generatedAmong(changes, committed),
    ...entries.filter(({ path }) => byVerify.includes(path)).map((entry) => ({ entry, what: 'written by verify' })),
  ];
  const atHead = new Set(leftOut.length > 0 ? (await diff(staging, start, range.head)).map(versionOf) : []);
  const stillThere = leftOut.filter(({ entry }) => atHead.has(versionOf(entry)));
  if (leftOut.length > 0)
    range.head = await leaveOut(
      staging,
      range,
      leftOut.map(({ entry }) => entry),
    );
  const bundled = range.head !== start;
  if (leftOut.length > 0 && bundled) await writeBundle(staging, range, bundle);

  problems.push(
    ...stillThere.flatMap((litter) => hidesWork(job, checkout, litter) ?? []),
    ...(await unknownSubmoduleCommits(staging, checkout, entries, range)),
    ...(await exportLfsObjects(workspace, staging, checkout, range)),
  );
  const hasChange = await isChange(job, staging, range);
  return { checkout: { ...checkout, staging, start: range.head }, hasChange, bundled, leftOut: stillThere, problems };
}

async function isChange({ order: { spec } }: AgentJob, gitDir: string, { head, start, base }: Range): Promise<boolean> {
  if (spec.hasPull && spec.conflicted) return head !== start;
  const [against = base] = spec.hasPull || start === base ? [start] : await mergeBases(gitDir, head, base);
  return (
    head !== against &&
    new Set(records(await git(gitDir, ['rev-parse', `${head}^{tree}`, `${against}^{tree}`]))).size > 1
  );
}

/** Tracked files as `setup` or `verify` left them. A commit that has nothing else was made on purpose, and stays. */
function generatedAmong(changes: DiffEntry[][], { generated }: Committed): Litter[] {
  const isGenerated = (entry: DiffEntry): boolean => generated.includes(versionOf(entry));
  const meant = changes.filter((entries) => entries.every(isGenerated)).flat();
  const swept = changes.flat().filter((entry) => isGenerated(entry) && !meant.some(({ path }) => path === entry.path));
  return swept.map((entry) => ({ entry, what: 'written by setup or verify' }));
}

/** Git commits a folder with a `.git` of its own as a bare pointer, with none of its files. */
const isNestedRepository = ({ old, mode }: DiffEntry): boolean => mode === MODE.submodule && old.mode !== mode;

/** Where a link leads, if that is a place that only this job has. */
export function placeBehind({ order }: AgentJob, { folder }: Checkout, { entry, target }: Litter): string | null {
  const place = target === undefined ? null : resolve(folder, dirname(entry.path), target);
  return place && [order.workspace, '/tmp', '/var/tmp'].some((own) => isWithin(place, own)) ? place : null;
}

function hidesWork(job: AgentJob, checkout: Checkout, litter: Litter): string | null {
  const path = clip(litter.entry.path, 300);
  if (litter.what === NESTED)
    return `${path} is ${NESTED}, so a clone has none of its files. If they belong to the change, remove its .git, then "git rm --cached" it and add it again. If not, remove it. Only a person can add a submodule.`;
  return (
    placeBehind(job, checkout, litter) &&
    `${path} is ${litter.what}, which no other clone has. Put what it points to in the repository, or remove it.`
  );
}

async function unknownSubmoduleCommits(
  staging: string,
  { submodules }: Checkout,
  entries: DiffEntry[],
  range: Range,
): Promise<string[]> {
  if (!entries.some(({ mode }) => mode === MODE.submodule)) return [];
  const problems: string[] = [];
  for (const { path, mode, id } of await diff(staging, range.start, range.head)) {
    const submodule = submodules.find((each) => each.path === path);
    if (submodule && mode === MODE.submodule && !(await hasCommit(submodule.mirror, id)))
      problems.push(
        `The submodule ${path} points to ${id}, which its own repository does not have. Commits made inside a submodule cannot be published.`,
      );
  }
  return problems;
}

/** Copies the content of new LFS files to the mirror, and names any whose content is nowhere. */
async function exportLfsObjects(
  workspace: Workspace,
  staging: string,
  { mirror, folder }: Checkout,
  range: Range,
): Promise<string[]> {
  const mayHaveAny = [mirror, join(folder, '.git')].some((gitDir) => existsSync(lfsObjects(gitDir)));
  if (!mayHaveAny || !(await usesLfs(staging, range.head))) return [];
  const isMissing = (oid: string): boolean => !existsSync(lfsPath(mirror, oid));
  const oids = (await lfsPointers(staging, newCommits(range))).filter(isMissing);
  for (const oid of oids) await workspace.exportLfsObject(oid);
  return oids
    .filter(isMissing)
    .map(
      (oid) =>
        `A commit has a Git LFS pointer to ${oid}, with no such content. Write the real file, and let "git add" make the pointer.`,
    );
}
