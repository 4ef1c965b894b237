import * as z from 'zod';
import type { Forge, ForgeOptions } from '../forge/forge.ts';
import { openForge } from '../forge/open.ts';
import type { Ring } from '../protocol/endpoints.ts';

/** A hint that there is work in the ledger. It may be lost, repeated or late. */
export const Message = z.discriminatedUnion('kind', [
  /** Everything that is due. */
  z.object({ kind: z.literal('due') }),
  /** One issue's dispatch and writes. */
  z.object({ kind: z.literal('issue'), id: z.int() }),
  z.object({ kind: z.literal('admit'), scope: z.string() }),
  /** A webhook named these issues or pull requests. */
  z.object({ kind: z.literal('tickets'), repo: z.int(), numbers: z.array(z.int()) }),
]);
export type Message = z.infer<typeof Message>;

export interface Env {
  DB: D1Database;
  QUEUE: Queue<Message>;
  DOORBELL: DurableObjectNamespace<Rpc.DurableObjectBranded & { ring(ring: Ring): void }>;
  SLUICE_ADMIN_TOKEN?: string;
  SLUICE_WEBHOOK_SECRET?: string;
  SLUICE_NOTIFY_URL?: string;
  /** Set in embedded mode, where a restart ends every invocation. */
  SLUICE_BOOTED_AT?: string;
  GITHUB_APP_ID?: string;
  GITHUB_APP_PRIVATE_KEY?: string;
}

/** The clock and the network, which the simulation replaces. */
export interface World {
  now: () => number;
  sleep: (ms: number) => Promise<void>;
  openForge: (options: ForgeOptions) => Forge;
  fetch: (input: string | URL | Request, init?: RequestInit) => Promise<Response>;
}

export const REAL_WORLD: World = {
  now: () => Date.now(),
  sleep: (ms) => scheduler.wait(ms),
  openForge,
  fetch: (input, init) => fetch(input, init),
};
