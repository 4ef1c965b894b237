// How the read and act commands reach a Worker.
import { type Client, connect, type Connection } from '../system/client.ts';
import { type Secrets, tokensIn, workerSecretsIn } from './config/credentials.ts';
import { stateDirOf } from './config/state-dir.ts';
import { findEmbedded } from './embedded/find.ts';
import { EXIT, Failure } from '../system/failure.ts';
import type { Options } from './command.ts';
import { hasLedger } from './ledger.ts';
import { checkedUrl } from './url.ts';

export interface Worker {
  client: Client;
  /** Nothing is running: the ledger was opened for this command alone, and starts no work. */
  passive: boolean;
  /** It belongs to a drain or server on this machine, and goes when that ends. */
  attached: boolean;
}

interface Needs {
  /** Make a ledger if there is none. */
  create?: boolean;
  /** Forge tokens beyond the usual variables. Asked for only if the ledger has to be opened. */
  tokens?: () => Promise<Secrets>;
}

export function remoteWorker({ SLUICE_URL: url, SLUICE_ADMIN_TOKEN: token }: NodeJS.ProcessEnv): Connection | null {
  if (!url?.trim()) return null;
  if (!token?.trim()) throw new Failure('SLUICE_URL is set, so SLUICE_ADMIN_TOKEN must be set too.', EXIT.usage);
  return { url: checkedUrl(url, 'SLUICE_URL'), token: token.trim() };
}

export function embeddedWorker(stateDir: string): Connection | null {
  const found = findEmbedded(stateDir);
  return found && { url: found.url, token: found.adminToken };
}

/** Uses the Worker at SLUICE_URL, else the embedded one that is running, else the ledger on disk. */
export async function withWorker<Result>(
  options: Options,
  body: (worker: Worker) => Promise<Result>,
  needs: Needs = {},
): Promise<Result> {
  const stateDir = stateDirOf(options.stateDir);
  const deployed = remoteWorker(process.env);
  const live = deployed ?? embeddedWorker(stateDir);
  if (live) return body({ client: connect(live), passive: false, attached: !deployed });

  if (!needs.create && !hasLedger(stateDir)) {
    throw new Failure(
      `There is no ledger in ${stateDir} yet. Start with \`sluice drain\`, or set SLUICE_URL and SLUICE_ADMIN_TOKEN to reach a deployed Worker.`,
    );
  }
  const secrets = { ...tokensIn(process.env), ...(await needs.tokens?.()), ...workerSecretsIn(process.env) };
  const { withEmbedded } = await import('./embedded/with-embedded.ts');
  return withEmbedded({ stateDir, secrets, passive: true }, (client) =>
    body({ client, passive: true, attached: false }),
  );
}
