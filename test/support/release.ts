// The released Sluice, built from this repository's own history.
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { PACKAGE_ROOT } from '../../runner/system/assets.ts';

const RELEASE = '6f84bb2';

/** Resolves to its command. It is built once, and kept with the other tools. */
export async function buildRelease(): Promise<string> {
  const folder = join(PACKAGE_ROOT, '.tools', `release-${RELEASE}`);
  if (!existsSync(folder)) {
    if ((await execa('git', ['cat-file', '-e', RELEASE], { cwd: PACKAGE_ROOT, reject: false })).failed)
      throw new Error(`This test needs commit ${RELEASE}. In a shallow clone, run: git fetch --unshallow`);
    const draft = `${folder}.draft`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    await execa({ cwd: PACKAGE_ROOT, encoding: 'buffer' })`git archive ${RELEASE}`.pipe('tar', ['-x', '-C', draft]);
    await execa({ cwd: draft })`npm ci --include=dev --ignore-scripts --no-audit`;
    await execa({ cwd: draft })`node scripts/build.js`;
    renameSync(draft, folder);
  }
  return join(folder, 'bin/sluice.js');
}
