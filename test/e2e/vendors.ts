import { onTestFinished } from 'vitest';
import type { IssueHistory } from '../../src/protocol/views.ts';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { type Script, startModel } from '../support/model.ts';
import { PODMAN_ENV, testImage } from '../support/podman.ts';
import { PATH } from '../support/user.ts';
import { VENDOR_BIN, vendorEnv } from '../support/vendors.ts';
import { scene } from './scene.ts';

export const VENDORS = ['claude', 'codex'] as const;

export const commits = (file: string) => `echo made > ${file} && git add ${file} && git commit -qm "Add ${file}"`;

/** A user who has the real harnesses, which talk to a scripted model. */
export async function vendorScene(forge: TestForge, script: Script) {
  const { user, target } = await scene(forge);
  const model = await startModel(script);
  onTestFinished(() => model.close());
  Object.assign(user.env, vendorEnv(model, user.home), { PATH: `${VENDOR_BIN}:${PATH}` });
  const drainArgs = (repo: TestRepo, ...more: string[]) => ['drain', ...target([repo]), '--json', ...more];
  return {
    user,
    model,
    drainArgs,
    drain: (repo: TestRepo, ...more: string[]) => user.sluice(drainArgs(repo, ...more)),
    history: async (number: number): Promise<IssueHistory> =>
      (await user.sluice(['show', String(number), '--json'])).json,
  };
}

/** Readies the user's machine for a kind of sandbox, and gives the flags that choose it. */
export function sandboxFlags(user: { env: Record<string, string> }, kind: 'host' | 'container') {
  if (kind === 'host') return [];
  Object.assign(user.env, PODMAN_ENV);
  return ['--sandbox', 'container', '--engine', 'podman', '--image', testImage()];
}
