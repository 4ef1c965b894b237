import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Client, connect } from '../../system/client.ts';
import { copyLedger } from './copy.ts';
import { type EmbeddedOptions, startEmbedded } from './start.ts';

/** Runs the embedded Worker for as long as `body` takes. */
export async function withEmbedded<Result>(
  options: EmbeddedOptions,
  body: (client: Client, url: string) => Promise<Result>,
): Promise<Result> {
  const { url, adminToken, close } = await startEmbedded(options);
  try {
    return await body(connect({ url, token: adminToken }), url);
  } finally {
    await close();
  }
}

/** Gives `body` a scratch state folder that holds a copy of the ledger, if there is one. */
export async function withLedgerCopy<Result>(
  stateDir: string,
  body: (copy: string) => Promise<Result>,
): Promise<Result> {
  const copy = await mkdtemp(join(tmpdir(), 'sluice-copy-'));
  try {
    copyLedger(stateDir, copy);
    return await body(copy);
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
}
