import * as z from 'zod';
import type { Forge } from '../forge/forge.ts';
import { openForge } from '../forge/open.ts';
import type { HostOptions } from '../host/host.ts';
import type { RunnerSignal } from '../protocol/endpoints.ts';
import { openTracker } from '../tracker/open.ts';
import type { Project, Tracker } from '../tracker/tracker.ts';

/** A hint that there is work in the ledger. It may be lost, repeated or late. */
export const Message = z.discriminatedUnion('kind', [
  /** Everything that is due. */
  z.object({ kind: z.literal('due') }),
  /** One issue's reconcile and writes. */
  z.object({ kind: z.literal('issue'), id: z.int() }),
  z.object({ kind: z.literal('admit'), scope: z.string() }),
  /** A webhook named these issues or pull requests. */
  z.object({ kind: z.literal('changed'), repo: z.int(), issues: z.array(z.int()), pull: z.int().nullable() }),
]);
export type Message = z.infer<typeof Message>;

export interface Env {
  DB: D1Database;
  QUEUE: Queue<Message>;
  NOTIFIER: DurableObjectNamespace<Rpc.DurableObjectBranded & { signal(signal: RunnerSignal): void }>;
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
  openForge: (options: HostOptions) => Forge;
  openTracker: (options: HostOptions, project: Project) => Tracker;
  fetch: (input: string | URL | Request, init?: RequestInit) => Promise<Response>;
}

export const REAL_WORLD: World = {
  now: () => Date.now(),
  sleep: (ms) => scheduler.wait(ms),
  openForge,
  openTracker,
  fetch: (input, init) => fetch(input, init),
};

export const notifierOf = (env: Env): ReturnType<Env['NOTIFIER']['getByName']> => env.NOTIFIER.getByName('runners');
