// A runner at work: it adopts what it finds, claims what it has room for, fills its slots, and sends heartbeats.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { HOUR, MINUTE, SECOND } from '../../src/protocol/duration.ts';
import { BODY_LIMIT, LOG_CHUNK, type Request } from '../../src/protocol/endpoints.ts';
import { HEARTBEAT_MS, Lease, type RunnerInfo } from '../../src/protocol/job.ts';
import { Refusal } from '../../src/protocol/refusal.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { filesOf } from '../job/journal.ts';
import { type Connection, Unreachable } from '../system/client.ts';
import { Failure } from '../system/failure.ts';
import { readJson } from '../system/files.ts';
import { removeFolder } from '../workspace/remove.ts';
import { keepAwake } from './awake.ts';
import { coalesce } from './coalesce.ts';
import { type Context, isVoid } from './context.ts';
import type { Harnesses } from './harnesses.ts';
import { Job } from './job.ts';
import { listen, type NotifierConnection } from './notifier.ts';
import { Standby } from './standby.ts';
import { StoredLease } from './stored-lease.ts';

const POLL_MS = { notified: MINUTE, unnotified: 5 * SECOND };
/** Each piece of a log is a row written, which Cloudflare counts. */
const REMOTE_LOGS_MS = 25 * SECOND;
/** With `--once`, how long the next stage of an issue has to turn up. */
const LINGER_MS = 2 * SECOND;
/** How many jobs' logs fit one heartbeat, allowing for JSON's escapes. */
const LOGS_PER_BEAT = Math.floor(BODY_LIMIT / (3 * LOG_CHUNK));

type Timer = 'claim' | 'heartbeat' | 'logs' | 'start' | 'sweep' | 'busy';

interface LoopOptions {
  connection: Connection;
  harnesses: Harnesses;
  slots: number;
  once: boolean;
}

export class RunnerLoop {
  readonly ended: Promise<void>;
  readonly #context: Context;
  readonly #options: LoopOptions;
  readonly #jobs = new Set<Job>();
  readonly #leave = new AbortController();
  readonly #end = Promise.withResolvers<void>();
  readonly #notifier: NotifierConnection;
  readonly #clock: NodeJS.Timeout;
  /** When each was last done. `busy` is when the runner last held a job. */
  readonly #last: Record<Timer, number> = { claim: 0, heartbeat: 0, logs: 0, start: 0, sweep: 0, busy: Date.now() };
  /** A Worker on this machine costs nothing to call, so logs reach it as they are written. */
  readonly #local: boolean;
  #taking = true;
  /** Kept until a claim is answered, so that a repeat gets the same job. */
  #claimToken = randomUUID();
  #lastError: string | null = null;
  #failure: Failure | null = null;

  constructor(shared: Omit<Context, 'standby' | 'leaving'>, options: LoopOptions) {
    setMaxListeners(0, this.#leave.signal);
    const leaving = this.#leave.signal;
    this.#context = { ...shared, standby: new Standby(shared.store.standbyLog, shared.withheld, leaving), leaving };
    this.#options = options;
    this.#local = /^http:\/\/(127\.|localhost)/.test(options.connection.url);
    this.ended = this.#end.promise;
    this.#adopt();
    this.#notifier = listen(options.connection, (signal) =>
      signal === 'work' ? this.#startAndClaim() : this.#heartbeat(),
    );
    this.#clock = setInterval(() => this.#tick(), SECOND);
    this.#heartbeat();
    this.#startAndClaim();
  }

  finish(): void {
    this.#taking = false;
    for (const job of this.#jobs) if (job.phase === 'preparing' || job.phase === 'prepared') job.cancel();
    this.#endIfIdle();
  }

  cancel(): void {
    for (const job of this.#jobs) job.cancel();
    this.finish();
  }

  detach(): void {
    this.#taking = false;
    this.#leave.abort();
    clearInterval(this.#clock);
    this.#notifier.close();
    keepAwake(false);
    if (this.#failure) this.#end.reject(this.#failure);
    else this.#end.resolve();
  }

  #adopt(): void {
    const { store } = this.#context;
    for (const folder of store.list('jobs').map((name) => store.path('jobs', name))) {
      const lease = readJson(filesOf(folder).lease, StoredLease);
      if (lease) this.#hold(lease, 'adopt');
      else removeFolder(folder).catch(this.#onError);
    }
  }

  #hold(lease: Lease, how: 'run' | 'adopt'): void {
    const { harness } = lease.spec;
    const job = new Job(this.#context, lease, {
      prepared: this.#startAndClaim,
      agentEnded: (released) => void released.then(this.#startAndClaim),
      paused: ({ reason, until }) => {
        this.#options.harnesses.pause(harness, reason, until);
        for (const other of this.#waiting()) if (other.lease.spec.harness === harness) other.cancel();
      },
    });
    this.#jobs.add(job);
    keepAwake(true);
    void job[how]()
      .catch(this.#onError)
      .finally(() => {
        this.#jobs.delete(job);
        this.#last.busy = Date.now();
        if (this.#jobs.size === 0) keepAwake(false);
        this.#endIfIdle();
        this.#startAndClaim();
      });
  }

  /** Unstarted jobs, best first. */
  #waiting(): Job[] {
    return [...this.#jobs]
      .filter((job) => job.unstarted)
      .toSorted(({ lease: a }, { lease: b }) => a.urgency - b.urgency || a.job - b.job);
  }

  #freeSlots(): number {
    return this.#options.slots - [...this.#jobs].filter(({ phase }) => phase === 'running').length;
  }

  #info(): RunnerInfo {
    const { store, settings, owners } = this.#context;
    const { harnesses, slots } = this.#options;
    const disk = store.diskProblem();
    return {
      id: store.id,
      slots,
      tags: settings.tag,
      harnesses: disk ? [] : harnesses.ready,
      triages: !disk && settings.triage_command !== undefined,
      owners,
      sandbox: settings.sandbox,
      notices: [...(disk ? [disk] : []), ...harnesses.notices],
    };
  }

  readonly #onError = (error: unknown): void => {
    if (this.#leave.signal.aborted) return;
    const refused = error instanceof Refusal && ['unauthorized', 'forbidden', 'protocol'].includes(error.code);
    if (refused || (this.#options.once && error instanceof Unreachable && this.#jobs.size === 0)) {
      this.#failure = new Failure(messageOf(error));
      // After an upgrade the same runner adopts its jobs. With its token gone, nobody ever will.
      if (refused && error.code !== 'protocol') for (const job of this.#jobs) job.cancel();
      return this.detach();
    }
    this.#logOnce(messageOf(error));
  };

  #logOnce(error: string): void {
    if (error !== this.#lastError) this.#context.say(error);
    this.#lastError = error;
  }

  /** Claims only after starting, so that a start does not wait behind a claim at the Worker. */
  readonly #startAndClaim = coalesce(async () => {
    if (this.#taking) await this.#fillSlots().finally(this.#claim);
  }, this.#onError);

  async #fillSlots(): Promise<void> {
    this.#last.start = Date.now();
    // A better job that is still being prepared keeps a slot, here and at the Worker.
    const preparing: Job[] = [];
    for (const job of this.#waiting()) {
      if (preparing.length >= this.#freeSlots()) return;
      if (job.phase === 'preparing') preparing.push(job);
      else if (job.phase === 'prepared') {
        const behind = preparing.filter(({ lease }) => lease.spec.scope === job.lease.spec.scope).length;
        if ((await this.#start(job, behind)) === 'stale') return;
      }
    }
  }

  async #start(job: Job, behind: number): Promise<'asked' | 'stale'> {
    if (await job.staleness?.isStale()) {
      job.cancel();
      return 'stale';
    }
    if (job.phase !== 'prepared') return 'asked';
    job.phase = 'starting';
    try {
      const { grant: permit } = await this.#context.client('start', {
        job: job.lease.job,
        token: job.lease.token,
        behind,
      });
      job.refused = permit === null;
      if (permit && job.unstarted) job.begin(permit);
    } catch (error) {
      if (!isVoid(error)) throw error;
      job.cancel();
    } finally {
      if (job.unstarted) job.phase = 'prepared';
      if (job.unstarted && !this.#taking) job.cancel();
    }
    return 'asked';
  }

  readonly #claim = coalesce(async () => {
    while (this.#taking) {
      this.#last.claim = Date.now();
      const runner = this.#info();
      const holding = [...this.#jobs].map(({ lease }) => lease.job);
      const { lease } = await this.#context.client('claim', {
        runner,
        token: this.#claimToken,
        holding,
        want: this.#want(),
      });
      this.#claimToken = randomUUID();
      const disk = this.#context.store.diskProblem();
      if (disk) this.#logOnce(disk);
      else this.#lastError = null;
      if (!lease) return;
      if (this.#taking) this.#hold(lease, 'run');
      else await this.#context.client('giveBack', lease);
    }
  }, this.#onError);

  /** One job is prepared ahead for each slot. Jobs that the Worker refused to start are not counted. */
  #want(): Request<'claim'>['want'] {
    const queued = this.#waiting().filter(({ refused }) => !refused).length;
    if (queued < this.#freeSlots()) return 'now';
    return queued < this.#freeSlots() + this.#options.slots ? 'next' : 'better';
  }

  readonly #heartbeat = coalesce(async () => {
    this.#last.heartbeat = Date.now();
    const jobs = [...this.#jobs].filter(({ phase }) => phase !== 'dropped');
    const withLogs = this.#local || Date.now() - this.#last.logs >= REMOTE_LOGS_MS;
    if (withLogs) this.#last.logs = Date.now();
    let logs = 0;
    const beats = jobs.map((job) => {
      const each = job.heartbeat(withLogs && logs < LOGS_PER_BEAT);
      if (each.heartbeat.log) logs++;
      return each;
    });
    const answer = await this.#context.client('heartbeat', {
      runner: this.#info(),
      jobs: beats.map(({ heartbeat }) => heartbeat),
    });
    for (const { sent } of beats) sent();
    const over = new Set([...answer.cancelled, ...answer.void]);
    for (const job of jobs) if (over.has(job.lease.job)) job.cancel();
  }, this.#onError);

  #tick(): void {
    const { store } = this.#context;
    const { harnesses, once } = this.#options;
    const since = (what: Timer): number => Date.now() - this.#last[what];
    const idle = this.#jobs.size === 0;
    const beatMs = this.#local ? SECOND : HEARTBEAT_MS;

    if (!idle && since('heartbeat') >= beatMs - 100) this.#heartbeat();
    for (const job of this.#waiting()) if (job.phase === 'prepared' && job.staleness?.watch()) job.cancel();
    if (
      since('start') >= HEARTBEAT_MS &&
      this.#waiting().some(({ phase }) => phase === 'prepared') &&
      this.#freeSlots() > 0
    )
      this.#startAndClaim();
    if (since('claim') >= (this.#notifier.connected() && !this.#lastError ? POLL_MS.notified : POLL_MS.unnotified))
      this.#claim();
    harnesses.revive().then((revived) => revived && this.#startAndClaim(), this.#onError);
    if (once && idle && since('busy') >= LINGER_MS) this.finish();
    if (idle && since('busy') >= MINUTE && since('sweep') >= HOUR) {
      this.#last.sweep = Date.now();
      store.sweep().catch(this.#onError);
    }
  }

  #endIfIdle(): void {
    if (!this.#taking && this.#jobs.size === 0) this.detach();
  }
}
