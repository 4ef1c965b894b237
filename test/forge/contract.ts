// The contract is what every forge must do, with a token that can write and no more.
import { openHost } from './host.ts';
import { afterAll, beforeAll } from 'vitest';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { startGitHub } from '../support/github/index.ts';
import { fetchCheckedBySwagger } from './swagger.ts';

export const FORGES = [
  { name: 'Gitea', start: startGitea, overAPage: 55 },
  { name: 'GitHub', start: startGitHub, overAPage: 105 },
];

async function setUp(site: TestForge) {
  const checked = site.kind === 'forgejo' ? await fetchCheckedBySwagger(site.origin) : fetch;
  const open = (token: string) =>
    openHost({ kind: site.kind, origin: site.origin, credential: { token }, fetch: checked });
  const forge = open(site.tokenOf(site.writer));
  const repo = await site.createRepo({ defaultBranch: 'trunk' });
  return { site, open, forge, repo, api: forge.repo(repo) };
}

/** Runs a forge with one repository for the length of a suite, and hands them to `ready`. */
export function useForge(
  start: () => Promise<TestForge>,
  ready: (parts: Awaited<ReturnType<typeof setUp>>) => unknown,
) {
  let site: TestForge;
  beforeAll(async () => {
    site = await start();
    ready(await setUp(site));
  });
  afterAll(() => site.stop());
}
