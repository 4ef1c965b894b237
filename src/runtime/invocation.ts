import type { Forge, ForgeRepo } from '../forge/forge.ts';
import { HostError } from '../host/error.ts';
import type { HostOptions } from '../host/host.ts';
import type { Clock } from '../ledger/conditions.ts';
import type { RepoContext } from '../ledger/context.ts';
import { Ledger } from '../ledger/ledger.ts';
import type { HostRow } from '../ledger/schema.ts';
import type { RunnerSignal } from '../protocol/endpoints.ts';
import type { Project, Tracker } from '../tracker/tracker.ts';
import { credentialFor, type HostAccess } from './credentials.ts';
import type { Env, World } from './env.ts';

/** Per invocation on Cloudflare's Free plan, for D1 queries and for outside requests alike. */
const PLAN_LIMIT = 50;
/** The most that one task and its follow-up are expected to need. */
const TASK_QUERIES = 24;
const TASK_CALLS = 25;

/** The admissions under way in this isolate, by scope. It only saves work: the ledger's guards keep them right. */
export type Admitting = Map<string, { since: number; again: boolean }>;

/** One run of the Worker: its bindings, what it has used, and what it must still tell others. */
export class Invocation {
  readonly env: Env;
  readonly world: World;
  readonly ledger: Ledger;
  /** Gathered as changes commit, and sent by `followUp`. */
  readonly pending = {
    issues: new Set<number>(),
    scopes: new Set<string>(),
    signals: new Set<RunnerSignal>(),
    due: false,
  };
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

  affords(queries = TASK_QUERIES, calls = TASK_CALLS): boolean {
    return this.ledger.queries + queries <= PLAN_LIMIT && this.#calls + calls <= PLAN_LIMIT;
  }

  readonly fetch: World['fetch'] = (input, init) => {
    if (++this.#calls <= PLAN_LIMIT) return this.world.fetch(input, init);
    return Promise.reject(new HostError('outage', 'It needs more requests than one invocation may make.'));
  };

  forge(host: HostAccess): Forge {
    return this.world.openForge(this.#options(host));
  }

  forgeRepo({ host, repo }: RepoContext): ForgeRepo {
    return this.forge(requireActive(host)).repo({ id: repo.forgeId, owner: repo.owner, name: repo.name });
  }

  tracker({ host, project }: { host: HostRow; project: Project }): Tracker {
    return this.world.openTracker(this.#options(requireActive(host)), project);
  }

  #options(host: HostAccess): HostOptions {
    return { kind: host.forge, origin: host.origin, credential: credentialFor(this.env, host), fetch: this.fetch };
  }
}

/** The variable of a host that has left the config may now hold another host's token. */
function requireActive(host: HostRow): HostRow {
  if (!host.active) throw new HostError('unauthorized', `${host.origin} is not in the config.`);
  return host;
}
