// An embedded Worker and a GitHub stand-in, on one clock that the test can move.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';
import { startEmbedded } from '../../runner/cli/embedded/start.ts';
import { MIGRATIONS } from '../../runner/system/assets.ts';
import { TEXT_SUFFIXES } from '../../scripts/bundles.js';
import { connect } from '../../runner/system/client.ts';
import { startGitHub } from '../support/github/index.ts';

export async function until<Found>(what: string, look: () => Promise<Found>): Promise<NonNullable<Found>> {
  for (const giveUpAt = Date.now() + 90_000; Date.now() < giveUpAt; await sleep(20)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

export async function startSite({ shift = 0 } = {}) {
  const stateDir = await mkdtemp(join(tmpdir(), 'sluice-dashboard-'));
  const bundle = join(stateDir, 'worker.js');
  await build({
    entryPoints: [join(import.meta.dirname, 'gauged-worker.ts')],
    outfile: bundle,
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*'],
    loader: Object.fromEntries(TEXT_SUFFIXES.map((suffix) => [suffix, 'text'] as const)),
  });
  const github = await startGitHub({ now: () => Date.now() + shift, validate: false });
  const worker = await startEmbedded({
    stateDir,
    secrets: github.env,
    program: { bundle, migrations: MIGRATIONS },
  });
  const { url } = worker;
  const admin = connect({ url, token: worker.adminToken });

  const site = {
    url,
    adminToken: worker.adminToken,
    admin,
    github,
    /** Sets both clocks this far from the real time. */
    async setClock(to: number) {
      shift = to;
      await fetch(url, { headers: { 'test-clock': String(shift) } });
    },
    /** Applies scopes whose `repos` are the stand-in's, and waits until they have been read. */
    async configure(scopes: Record<string, { repos: { url: string }[]; [setting: string]: unknown }>) {
      const entries = Object.entries(scopes).map(([name, { repos, ...settings }]) => [
        name,
        { forge: 'github', repos: repos.map((repo) => repo.url), ...settings },
      ]);
      await admin('applyConfig', { config: { scopes: Object.fromEntries(entries) } });
      await site.settle();
    },
    settle: () => until('a refresh', async () => (await admin('status', {})).scopes.every(({ syncing }) => !syncing)),
    issue: async (name: string) => (await admin('story', { issue: name })).issue,
    reaches: (name: string, state: string) =>
      until(`${name} to be ${state}`, async () => {
        // A kick is answered before its refresh, so the ledger may not have the issue yet.
        const issue = await site.issue(name).catch(() => null);
        return issue?.state === state ? issue : null;
      }),
    get: (path: string, cookie = '') => fetch(url + path, { headers: { cookie }, redirect: 'manual' }),
    post: (path: string, fields: Record<string, string>, headers: Record<string, string> = { origin: url }) =>
      fetch(url + path, { method: 'POST', body: new URLSearchParams(fields), headers, redirect: 'manual' }),
    /** Resolves to a Cookie header. */
    logIn: async () => cookieOf(await site.post('/login', { token: worker.adminToken })),
    async close() {
      await worker.close();
      await github.stop();
      await rm(stateDir, { recursive: true, force: true });
    },
  };
  await site.setClock(shift);
  return site;
}

export type Site = Awaited<ReturnType<typeof startSite>>;

export const cookieOf = (response: Response) => response.headers.getSetCookie()[0]!.split(';')[0]!;
