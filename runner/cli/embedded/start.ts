import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../../src/protocol/duration.ts';
import { messageOf } from '../../../src/protocol/text.ts';
import { MIGRATIONS, WORKER_BUNDLE } from '../../system/assets.ts';
import { Failure } from '../../system/failure.ts';
import { writePrivately } from '../../system/files.ts';
import { type Release, tryLock } from '../../system/lock.ts';
import { resolveOptional } from '../../system/optional.ts';
import { identify } from '../../system/processes.ts';
import { exemptFromProxy } from '../../system/proxy-variables.ts';
import { readManifest } from '../manifest.ts';
import type { Address } from './find.ts';
import type { Program } from './plan.ts';
import { openProxy } from './proxy.ts';
import { liveHolder, type Paths, pathsIn } from './state.ts';
import { Supervisor } from './supervisor.ts';
import { settleAdminToken } from './token.ts';

/** How long to wait for a passive holder, or for one that has not yet said who it is. */
const PATIENCE_MS = 30 * SECOND;
const LOCK_POLL_MS = 25;

export interface EmbeddedOptions {
  stateDir: string;
  /** The Worker's secrets. Only the admin token is ever written to disk. */
  secrets: Record<string, string>;
  /** Loopback by default. */
  host?: string;
  /** Any free one by default. */
  port?: number;
  /** No timer and no queue consumer: the ledger can be read and edited, and no work starts. */
  passive?: boolean;
  /** This package's own by default. */
  program?: Program;
}

export interface Embedded extends Address {
  close: () => Promise<void>;
}

/** Runs the Worker on this machine. It answers, with its ledger migrated, once this resolves. */
export async function startEmbedded(options: EmbeddedOptions): Promise<Embedded> {
  const { stateDir, host = '127.0.0.1', port = 0, passive = false } = options;
  resolveOptional('miniflare', 'Running the Worker on this machine');
  const paths = pathsIn(stateDir);
  const release = await takeFolder(stateDir, paths);

  const undo: (() => void | Promise<void>)[] = [release, (): void => rmSync(paths.holder, { force: true })];
  let closing: Promise<void> | undefined;
  const unwind = async (): Promise<void> => {
    for (const step of undo.toReversed()) await step();
  };
  const close = (): Promise<void> => (closing ??= unwind());

  try {
    const adminToken = settleAdminToken(paths, options.secrets.SLUICE_ADMIN_TOKEN);
    const supervisor = new Supervisor({
      paths,
      passive,
      manifest: readManifest(),
      program: options.program ?? { bundle: WORKER_BUNDLE, migrations: MIGRATIONS },
      secrets: { ...options.secrets, SLUICE_ADMIN_TOKEN: adminToken, SLUICE_BOOTED_AT: String(Date.now()) },
    });
    undo.push(() => supervisor.stop());
    const proxy = await openProxy(host, port, () => supervisor.port());
    undo.push(proxy.close);
    exemptFromProxy(proxy.url);
    // Others may attach from here on: the proxy holds their requests until the Worker is ready.
    writePrivately(paths.holder, JSON.stringify({ identity: identify(process.pid), url: proxy.url, passive }));
    await supervisor.port();
    return { url: proxy.url, adminToken, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function takeFolder(stateDir: string, paths: Paths): Promise<Release> {
  try {
    mkdirSync(paths.folder, { recursive: true, mode: 0o700 });
    chmodSync(paths.folder, 0o700);
  } catch (error) {
    throw new Failure(`Cannot keep state in ${stateDir}: ${messageOf(error)}. Choose another with --state-dir.`);
  }
  const giveUpAt = performance.now() + PATIENCE_MS;
  for (;;) {
    const release = tryLock(paths.lock);
    if (release) return release;
    const holder = liveHolder(paths);
    if (holder?.passive === false || performance.now() > giveUpAt) {
      const who = holder ? ` (process ${holder.identity.pid}, at ${holder.url})` : '';
      throw new Failure(
        `The state folder ${stateDir} is in use by another Sluice${who}. Stop it, or choose another --state-dir.`,
      );
    }
    await sleep(LOCK_POLL_MS);
  }
}
