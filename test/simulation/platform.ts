// Runs the real Worker on real D1, one step at a time. A step is one query, forge call or send of one invocation, so
// a run can interleave invocations in any order, and fail or kill one between any two steps.
import { applyD1Migrations } from 'cloudflare:test';
import { env } from 'cloudflare:workers';
import type { Message } from '../../src/runtime/env.ts';
import { HostError } from '../../src/host/error.ts';
import { createWorker } from '../../src/worker.ts';
import { OWNER, ORIGIN, Repo, WRITES } from './forge.ts';
import type { Random } from './random.ts';

export const ADMIN_TOKEN = 'the-admin-token';
export const WEBHOOK_SECRET = 'the-webhook-secret';
/** Cloudflare's Free plan, which miniflare does not enforce. */
const LIMITS = { queries: 50, subrequests: 50, valueBytes: 2_000_000 };

/** Each is the chance per step. */
export const NO_FAULTS = { killed: 0, failedBefore: 0, failedAfter: 0, messageLost: 0, messageRepeated: 0 };

/** Ways to break Sluice on purpose, to show that the checks can fail. */
export type Sabotage = 'lease check' | 'outbox look-up' | 'SHA check';
const REWRITES: Partial<Record<Sabotage, [RegExp, string]>> = {
  'lease check': [/"?jobs"?\."?token"? = (\?|value ->> 'token')/g, '$1 IS NOT NULL'],
  'outbox look-up': [/tries \+ 1/g, '1'],
};

interface Task {
  queries: number;
  subrequests: number;
  over: boolean;
  kill: () => void;
}

export class Platform {
  now = Date.UTC(2027, 0, 4, 9);
  faults = { ...NO_FAULTS };
  sabotage: Sabotage | null = null;
  vars: Record<string, string> = {
    SLUICE_ADMIN_TOKEN: ADMIN_TOKEN,
    SLUICE_WEBHOOK_SECRET: WEBHOOK_SECRET,
    FORGEJO_TOKEN: 'forge-token',
  };
  /** Runs before each forge call. If it gives a HostError, the call fails with that. */
  hostFault: (call: string, repo: Repo | undefined) => unknown = () => undefined;
  identity = { login: OWNER, owners: [OWNER] };
  /** Called after each step that changed jobs. */
  afterJobsChange = async () => {};

  readonly repos: Repo[] = [];
  readonly messages: Message[] = [];
  readonly notified: { event: string; text: string }[] = [];
  readonly forgeCalls: string[] = [];
  readonly violations: string[] = [];
  readonly used = { invocations: 0, messages: 0, signals: 0, rowsRead: 0, rowsWritten: 0 };

  readonly #random: Random;
  /** What invocations share in memory. Cloudflare runs several isolates. */
  readonly #isolates = [new Map(), new Map()];
  readonly #tasks = new Set<Task>();
  #parked: { task: Task; go: () => Promise<void> }[] = [];
  #changed = Promise.withResolvers<void>();

  constructor(random: Random) {
    this.#random = random;
  }

  static async emptyLedger() {
    await applyD1Migrations(env.DB, env.MIGRATIONS);
    const tables = await env.DB.prepare(
      `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_cf*' AND name NOT IN ('d1_migrations', 'ledger')`,
    ).all();
    await env.DB.batch([
      ...tables.results.map(({ name }) => env.DB.prepare(`DELETE FROM "${name}"`)),
      env.DB.prepare('UPDATE ledger SET alive_at = 0, up_since = 0, pruned_at = 0'),
    ]);
  }

  addRepo(name = `repo-${this.repos.length + 1}`) {
    const repo = new Repo(this.repos.length + 1, name, () => this.now);
    this.repos.push(repo);
    return repo;
  }

  get busy() {
    return this.#tasks.size > 0;
  }

  /** Rejects if the invocation is killed before it answers. */
  fetch(path: string, init: RequestInit): Promise<Response> {
    return new Promise((resolve, reject) => {
      this.#invoke(
        async (worker, bindings) => {
          const later: Promise<unknown>[] = [];
          resolve(
            await worker.fetch(new Request(`https://sluice.test${path}`, init), bindings, {
              waitUntil: (work) => later.push(work),
            }),
          );
          await Promise.all(later);
        },
        () => reject(new Error('The invocation died')),
      );
    });
  }

  tick() {
    this.#invoke((worker, bindings) => worker.scheduled({}, bindings, {}));
  }

  /** Any message, in no order. */
  deliver() {
    const at = this.#random.below(this.messages.length);
    const body = this.messages[at];
    if (!this.#random.chance(this.faults.messageRepeated)) this.messages.splice(at, 1);
    if (!this.#random.chance(this.faults.messageLost))
      this.#invoke((worker, bindings) => worker.queue({ messages: [{ body }] }, bindings, {}));
  }

  /** Lets one invocation take one step. */
  async step() {
    await this.#quiet();
    if (this.#parked.length === 0) return;
    const [{ task, go }] = this.#parked.splice(this.#random.below(this.#parked.length), 1);
    if (this.#random.chance(this.faults.killed)) {
      this.#parked = this.#parked.filter((each) => each.task !== task);
      return task.kill();
    }
    await go();
    await this.#quiet();
  }

  /** Until every invocation has ended and every message has been delivered. */
  async drain() {
    for (let steps = 0; this.busy || this.messages.length > 0; steps++) {
      if (steps > 200_000) throw new Error(`The Worker keeps itself busy: ${this.forgeCalls.slice(-12)}`);
      if (this.busy) await this.step();
      else this.deliver();
    }
  }

  /** Waits until each invocation is at a step or over, so that the seed alone decides what comes next. */
  async #quiet() {
    for (;;) {
      for (let turn = 0; turn < 150; turn++) await Promise.resolve();
      if ([...this.#tasks].every((task) => this.#parked.some((each) => each.task === task))) return;
      this.#changed = Promise.withResolvers();
      await this.#changed.promise;
    }
  }

  #gate<Value>(task: Task, work: () => Promise<Value> | Value, failure?: () => Error, writes = true): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (task.over) return;
      const go = async () => {
        if (failure && this.#random.chance(this.faults.failedBefore)) return reject(failure());
        try {
          const value = await work();
          if (failure && writes && this.#random.chance(this.faults.failedAfter)) reject(failure());
          else resolve(value);
        } catch (error) {
          reject(error);
        }
      };
      this.#parked.push({ task, go });
      this.#changed.resolve();
    });
  }

  #invoke(run: (worker: ReturnType<typeof createWorker>, bindings: object) => Promise<void>, onKill = () => {}) {
    const end = () => {
      task.over = true;
      this.#parked = this.#parked.filter((each) => each.task !== task);
      this.#tasks.delete(task);
      this.#changed.resolve();
    };
    const task: Task = { queries: 0, subrequests: 0, over: false, kill: () => (end(), onKill()) };
    this.#tasks.add(task);
    this.used.invocations++;

    const send = (bodies: Message[]) =>
      this.#gate(
        task,
        () => void ((this.used.messages += bodies.length), this.messages.push(...bodies)),
        () => new Error('Injected: the queue failed'),
      );
    const bindings = {
      ...this.vars,
      DB: this.#database(task),
      QUEUE: { send: (body) => send([body]), sendBatch: (batch) => send(batch.map(({ body }) => body)) },
      NOTIFIER: { getByName: () => ({ signal: () => this.used.signals++ }) },
    };
    const worker = createWorker(
      {
        now: () => this.now,
        sleep: (ms) => this.#gate(task, () => void (this.now += ms)),
        fetch: async (_, init) => {
          if (++task.subrequests > LIMITS.subrequests) this.violations.push('An invocation made too many subrequests');
          if (init?.body) this.notified.push(JSON.parse(init.body));
          return { ok: true };
        },
        openForge: (options) => this.#forge(task, options.fetch),
        openTracker: (options, { keyPrefix }) => {
          const name = keyPrefix.slice(`${OWNER}/`.length, -1);
          const id = (
            this.repos.find((each) => each.name === name) ?? this.repos.find((each) => each.firstName === name)
          )?.id;
          return this.#forge(task, options.fetch).repo({ id, name });
        },
      },
      this.#random.pick(this.#isolates),
    );
    void run(worker, bindings).finally(end);
  }

  #database(task: Task) {
    const query = <Value>(statements: { sql: string; params: unknown[] }[], read: (results: D1Result[]) => Value) => {
      if (++task.queries > LIMITS.queries)
        this.violations.push(`An invocation made too many queries: ${statements[0]!.sql.slice(0, 80)}`);
      if (statements.some(({ params }) => params.some((value) => String(value).length > LIMITS.valueBytes)))
        this.violations.push('A value is too large');
      const changes = statements.some(({ sql }) => /^\s*(insert|update|delete)/i.test(sql));
      const work = async () => {
        const results = await env.DB.batch(statements.map(({ sql, params }) => env.DB.prepare(sql).bind(...params)));
        for (const { meta } of results) {
          this.used.rowsRead += meta.rows_read;
          this.used.rowsWritten += meta.rows_written;
        }
        if (statements.some(({ sql }) => /update "?jobs/i.test(sql))) await this.afterJobsChange();
        return read(results);
      };
      return this.#gate(task, work, () => new Error('Injected: D1 lost the connection'), changes);
    };
    const statement = (sql: string, params: unknown[] = []) => ({
      sql,
      params,
      bind: (...values: unknown[]) => statement(sql, values),
      all: () => query([{ sql, params }], ([result]) => result),
      run: () => query([{ sql, params }], ([result]) => result),
      // Only `batch` tells what a query cost, and its rows are objects. Numbering the columns keeps equal names apart.
      raw: () => query([{ sql: withNumberedColumns(sql), params }], ([result]) => result!.results.map(Object.values)),
    });
    const rewrite = this.sabotage && REWRITES[this.sabotage];
    return {
      prepare: (sql: string) => statement(rewrite ? sql.replace(...rewrite) : sql),
      batch: (statements) => query(statements, (results) => results),
    };
  }

  #forge(task: Task, counted: (url: string) => Promise<unknown>) {
    const outage = () =>
      this.#random.chance(0.2)
        ? new HostError('rate-limited', 'Injected: slow down', this.now + 30_000)
        : new HostError('outage', 'Injected: 502');
    const call = async <Value>(name: string, repo: Repo | undefined, work: () => Value) => {
      await counted(ORIGIN);
      const answer = () => {
        this.forgeCalls.push(name);
        const fault = this.hostFault(name, repo);
        if (fault instanceof HostError) throw fault;
        return structuredClone(work());
      };
      return this.#gate(task, answer, outage, WRITES.test(name));
    };
    const described = ({ id, name, archived }: Repo) => ({
      id,
      name,
      archived,
      owner: OWNER,
      defaultBranch: 'main',
      cloneUrl: '',
    });
    const missing = () => {
      throw new HostError('not-found', 'There is no such repository.');
    };
    return {
      identity: () => call('identity', undefined, () => this.identity),
      repository: (_: string, name: string) =>
        call('repository', undefined, () => described(this.repos.find((each) => each.name === name) ?? missing())),
      repositories: () =>
        call('repositories', undefined, () => ({ repositories: this.repos.map(described), next: null })),
      repo: ({ id, name }: { id: number; name: string }) => {
        const repo = this.repos.find((each) => each.id === id);
        const api = repo?.api(this.sabotage !== 'SHA check', this.repos);
        const act = (method: string, args: unknown[]) => {
          if (repo && repo.name !== name) throw new HostError('moved', 'The repository has moved.');
          return api ? api[method](...args) : missing();
        };
        return new Proxy(
          {},
          {
            get:
              (_, method: string) =>
              (...args: unknown[]) =>
                call(method, repo, () => act(method, args)),
          },
        );
      },
    };
  }
}

/** SQLite numbers the repeated column names of a subquery. */
const withNumberedColumns = (sql: string) => (/^select/i.test(sql) ? `SELECT * FROM (${sql})` : sql);
