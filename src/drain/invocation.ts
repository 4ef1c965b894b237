import { ForgeError } from '../forge/error.ts';
import type { Forge, RepoApi } from '../forge/forge.ts';
import type { Site } from '../ledger/cases.ts';
import type { Clock } from '../ledger/conditions.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { Ring } from '../protocol/endpoints.ts';
import { credentialFor, type HostAccess } from './credentials.ts';
import type { Env, World } from './env.ts';

/** Per invocation on Cloudflare's Free plan, for D1 queries and for outside requests alike. */
const PLAN_LIMIT = 50;
/** The most that one chore and its follow-up are expected to need. */
const CHORE_QUERIES = 24;
const CHORE_CALLS = 25;

/** The admissions under way in this isolate, by scope. It only saves work: the ledger's guards keep them right. */
export type Admitting = Map<string, { since: number; again: boolean }>;

/** One run of the Worker: its bindings, what it has used, and what it must still tell others. */
export class Invocation {
  readonly env: Env;
  readonly world: World;
  readonly ledger: Ledger;
  /** Gathered as changes commit, and sent by `followUp`. */
  readonly pending = { issues: new Set<number>(), scopes: new Set<string>(), rings: new Set<Ring>(), due: false };
  readonly admitting: Admitting;
  #calls = 0;

  constructor(env: Env, world: World, admitting: Admitting) {
    this.admitting = admitting;
    this.env = env;
    this.world = world;
    this.ledger = new Ledger(env.DB);
  }

  get now(): number {
    return this.world.now();
  }

  get clock(): Clock {
    return { now: this.now, bootedAt: Number(this.env.SLUICE_BOOTED_AT ?? 0) };
  }

  affords(queries = CHORE_QUERIES, calls = CHORE_CALLS): boolean {
    return this.ledger.queries + queries <= PLAN_LIMIT && this.#calls + calls <= PLAN_LIMIT;
  }

  readonly fetch: World['fetch'] = (input, init) => {
    if (++this.#calls <= PLAN_LIMIT) return this.world.fetch(input, init);
    return Promise.reject(new ForgeError('outage', 'It needs more requests than one invocation may make.'));
  };

  forge(host: HostAccess): Forge {
    const credential = credentialFor(this.env, host);
    return this.world.openForge({ kind: host.forge, origin: host.origin, credential, fetch: this.fetch });
  }

  api({ host, repo }: Site): RepoApi {
    // The variable of a host that has left the config may now hold another host's token.
    if (!host.active) throw new ForgeError('unauthorized', `${host.origin} is not in the config.`);
    return this.forge(host).repo({ id: repo.forgeId, owner: repo.owner, name: repo.name });
  }
}
